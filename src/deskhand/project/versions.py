"""A project's draft and its publications, and which of them is in use."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from weakref import WeakKeyDictionary

from deskhand import background, limits
from deskhand.config.definition import Definition
from deskhand.config.folder import FILES_FOLDER, read_attachments, read_folder
from deskhand.errors import DeskhandError, InvalidArguments, NotFound, VersionConflict
from deskhand.ids import CONTROL_CHARACTER
from deskhand.project import validation
from deskhand.publications import FileChange, Pruned, Publication, Publications, Snapshots, pruning
from deskhand.publications.snapshots import compare
from deskhand.records import Store

log = logging.getLogger(__name__)

DATA_DIFFERS = (
    "The 'data:' section in deskhand.yaml differs from the one in force. "
    "It takes effect when you publish."
)
_NO_FOLDER = "This is a replica, with no folder and so no draft. Publish from the folder."
_NOTE_CHARS = 1000
_PRUNE_EVERY_SECONDS = 600


class Versions:
    def __init__(
        self, folder: Path, draft: validation.Draft | None, store: Store, published: bool
    ) -> None:
        self.publications = Publications(store)
        self.snapshots = Snapshots(store)
        self.uses_live = published
        self.falls_back_on_draft = False
        self._folder = folder
        self._draft = draft
        self._store = store
        self.before_going_live: Callable[[str, Definition], Awaitable[None]] | None = None
        """This is awaited with a snapshot that is about to be published or rolled back to."""
        # Each draft has its snapshot's id, and the time until which that id may be handed out.
        self._saved: WeakKeyDictionary[validation.Draft, tuple[str, float]] = WeakKeyDictionary()

    @property
    def has_draft(self) -> bool:
        return self._draft is not None

    @property
    def draft(self) -> validation.Draft:
        """Return the draft as it was last read. Only what uses it needs it to be valid."""
        if self._draft is None:
            raise InvalidArguments(_NO_FOLDER)
        return self._draft

    def reread_draft(self) -> validation.Draft:
        """Read the folder again. If that raises its mistakes, the last valid draft stays in use."""
        known, fresh = self.draft, validation.Draft(self._folder)
        if fresh.files != known.files and fresh.definition:
            self._draft = fresh
        return self.draft

    def read_folder(self) -> dict[str, bytes]:
        if self._draft is None:
            raise InvalidArguments(_NO_FOLDER)
        return read_folder(self._folder)

    async def in_use(self) -> Publication | None:
        """Return the live publication, or None for the draft."""
        if self.uses_live and (live := await self.publications.live()):
            return live
        if self.uses_live and not self.falls_back_on_draft:
            raise NotFound("Nothing is published yet. Run 'deskhand publish' first.")
        return None

    async def definition(self, snapshot: str) -> Definition:
        return validation.load(await self.snapshots.files(snapshot, without=FILES_FOLDER))

    async def live_definition(self) -> Definition | None:
        live = await self.publications.live()
        return await self.definition(live.snapshot) if live else None

    async def _with_attachments(self, files: dict[str, bytes]) -> dict[str, bytes]:
        return files | await asyncio.to_thread(read_attachments, self._folder)

    async def save(self, draft: validation.Draft) -> str:
        """Return the id of a draft's snapshot. It is safe from pruning for half a grace period."""
        now, saved = self._store.clock(), self._saved.get(draft)
        if saved is None or now >= saved[1]:
            snapshot = await self.snapshots.save(await self._with_attachments(draft.files))
            self._saved[draft] = saved = snapshot, now + limits.SNAPSHOT_GRACE_SECONDS / 2
        return saved[0]

    async def follow_draft_data(self) -> None:
        if not await self.publications.follow_data(self.draft.definition.settings.data):
            log.warning(DATA_DIFFERS)

    async def follow_draft_until_published(self) -> bool:
        """Use the live publication, or the draft while there is none. Return True for the draft."""
        self.uses_live = self.falls_back_on_draft = True
        if await self.publications.live():
            return False
        await self.follow_draft_data()
        await self.publications.follow_triggers(await self.save(self.draft), self.draft.definition)
        return True

    def read_draft(self) -> validation.Draft:
        """Return the folder as it is now, and leave the draft in use as it is."""
        if self._draft is None:
            raise InvalidArguments(_NO_FOLDER)
        return validation.Draft(self._folder)

    async def publish(
        self,
        note: str,
        author: str | None,
        gate: Callable[[validation.Draft], Awaitable[int]] | None,
        only_first: bool = False,
    ) -> Publication:
        """`gate` returns how many scenarios the draft passed, or raises. None skips them."""
        if len(note) > _NOTE_CHARS:
            raise InvalidArguments(f"The note is over {_NOTE_CHARS} characters. Shorten it.")
        draft = self.read_draft()
        definition, files = draft.definition, await self._with_attachments(draft.files)
        passed = await gate(draft) if gate else 0
        # The scenarios read `files/` from the folder, so it must have stood still.
        if passed and files != await self._with_attachments(self.read_draft().files):
            raise VersionConflict(
                "The draft changed while its scenarios ran, so nothing was published. "
                "Publish again."
            )
        tests = {"passed": passed, "skipped": not gate} if passed or not gate else None
        snapshot = await self.snapshots.save(files)
        note = CONTROL_CHARACTER.sub(" ", note).strip()
        await self._prepare(snapshot, definition)
        made = await self.publications.add(snapshot, definition, note, author, only_first, tests)
        await self._prune_or_warn()
        return made

    async def _prepare(self, snapshot: str, definition: Definition) -> None:
        if self.before_going_live:
            await self.before_going_live(snapshot, definition)

    async def prune(self, keep: int | None = None) -> Pruned:
        """Prune down to `keep` publications, or else as the live publication's settings say."""
        if keep is not None and keep < 1:
            raise InvalidArguments("The number of publications to keep must be 1 or more.")
        if keep is None and (live := await self.publications.live()):
            keep = (await self.definition(live.snapshot)).settings.publications.keep
        return await pruning.prune(self._store, keep)

    async def _prune_or_warn(self) -> None:
        try:
            await self.prune()
        except DeskhandError as error:
            log.warning("Old publications were not pruned: %s", error.message)

    @asynccontextmanager
    async def pruning_regularly(self) -> AsyncIterator[None]:
        async def prune_regularly() -> None:
            await asyncio.sleep(_PRUNE_EVERY_SECONDS)
            await background.repeat(self._prune_or_warn, _PRUNE_EVERY_SECONDS)

        task = asyncio.create_task(prune_regularly())
        try:
            yield
        finally:
            await background.stop(task)

    async def rollback(self, number: int, author: str | None = None) -> Publication:
        publication = await self.publications.get(number)
        definition = await self.definition(publication.snapshot)
        await self._prepare(publication.snapshot, definition)
        await self.publications.make_live(publication, definition, author)
        return await self.publications.get(number)

    async def compare(
        self, old: int | None, new: int | None, mask_secrets: bool = False
    ) -> list[FileChange]:
        earlier = await (self.publications.live() if old is None else self.publications.get(old))
        before = await self.snapshots.files(earlier.snapshot) if earlier else {}
        if new is None:
            after = await self._with_attachments(self.read_folder())
        else:
            after = await self.snapshots.files((await self.publications.get(new)).snapshot)
        return compare(before, after, mask_secrets=mask_secrets)
