"""A project's draft and its publications, and which of them is in use."""

import asyncio
import logging
from pathlib import Path

from deskhand.config.definition import FILES_FOLDER, Definition, read_attachments, read_folder
from deskhand.errors import InvalidArguments, NotFound
from deskhand.ids import CONTROL_CHARACTER
from deskhand.project import validation
from deskhand.publications import FileChange, Publication, Publications, Snapshots
from deskhand.publications.snapshots import compare
from deskhand.records import Store

log = logging.getLogger(__name__)

DATA_DIFFERS = (
    "The 'data:' section in deskhand.yaml differs from the one in force. "
    "It takes effect when you publish."
)
_NO_FOLDER = "This is a replica, with no folder and so no draft. Publish from the folder."
_NOTE_CHARS = 1000


class Versions:
    def __init__(
        self, folder: Path, draft: validation.Draft | None, store: Store, published: bool
    ) -> None:
        self.publications = Publications(store)
        self.snapshots = Snapshots(store.database, store.project)
        self.uses_live = published
        self.falls_back_on_draft = False
        self._folder = folder
        self._draft = draft

    @property
    def has_draft(self) -> bool:
        return self._draft is not None

    @property
    def draft(self) -> validation.Draft:
        """As it was when it was last read. Only what uses it needs it to be valid."""
        if self._draft is None:
            raise InvalidArguments(_NO_FOLDER)
        return self._draft

    def reread_draft(self) -> validation.Draft:
        """Raises the folder's mistakes, and then the last valid draft stays in use."""
        known, fresh = self.draft, validation.Draft(self._folder)
        if fresh.files != known.files and fresh.definition:
            self._draft = fresh
        return self.draft

    def _read_folder(self) -> dict[str, bytes]:
        if self._draft is None:
            raise InvalidArguments(_NO_FOLDER)
        return read_folder(self._folder)

    async def in_use(self) -> Publication | None:
        """The live publication, or None for the draft."""
        if self.uses_live and (live := await self.publications.live()):
            return live
        if self.uses_live and not self.falls_back_on_draft:
            raise NotFound("Nothing is published yet. Run 'deskhand publish' first.")
        return None

    async def definition(self, snapshot: str) -> Definition:
        return validation.load(await self.snapshots.files(snapshot, without=FILES_FOLDER))

    async def _with_attachments(self, files: dict[str, bytes]) -> dict[str, bytes]:
        return files | await asyncio.to_thread(read_attachments, self._folder)

    async def save(self, draft: validation.Draft) -> str:
        if draft.snapshot is None:
            draft.snapshot = await self.snapshots.save(await self._with_attachments(draft.files))
        return draft.snapshot

    async def follow_draft_data(self) -> None:
        if not await self.publications.follow_data(self.draft.definition.settings.data):
            log.warning(DATA_DIFFERS)

    async def follow_draft_until_published(self) -> bool:
        """For a worker. Says whether the draft's triggers are the ones in force."""
        self.uses_live = self.falls_back_on_draft = True
        if await self.publications.live():
            return False
        await self.follow_draft_data()
        await self.publications.follow_triggers(await self.save(self.draft), self.draft.definition)
        return True

    async def publish(self, note: str, author: str | None, only_first: bool = False) -> Publication:
        if len(note) > _NOTE_CHARS:
            raise InvalidArguments(f"The note is over {_NOTE_CHARS} characters. Shorten it.")
        files = self._read_folder()
        definition = validation.load(files)
        snapshot = await self.snapshots.save(await self._with_attachments(files))
        note = CONTROL_CHARACTER.sub(" ", note).strip()
        return await self.publications.add(snapshot, definition, note, author, only_first)

    async def rollback(self, number: int) -> Publication:
        publication = await self.publications.get(number)
        await self.publications.make_live(publication, await self.definition(publication.snapshot))
        return await self.publications.get(number)

    async def compare(self, old: int | None, new: int | None) -> list[FileChange]:
        earlier = await (self.publications.live() if old is None else self.publications.get(old))
        before = await self.snapshots.files(earlier.snapshot) if earlier else {}
        if new is None:
            return compare(before, await self._with_attachments(self._read_folder()))
        later = await self.publications.get(new)
        return compare(before, await self.snapshots.files(later.snapshot))
