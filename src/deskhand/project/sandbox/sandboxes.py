"""`Project.sandboxes`: opens a project's sandboxes, and throws them away."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

from deskhand.config.environment import Environment
from deskhand.config.folder import FILES_FOLDER
from deskhand.config.models import ModelSetting
from deskhand.errors import InvalidArguments, SandboxGone
from deskhand.ids import checked_id
from deskhand.project.files import files_in_folder
from deskhand.project.runtimes import Runtimes
from deskhand.project.sandbox import versions
from deskhand.project.sandbox.clock import SandboxClock
from deskhand.project.sandbox.outside import HttpAnswers, McpAnswers, Outside
from deskhand.project.sandbox.runtimes import SandboxRuntimes
from deskhand.project.sandbox.sandbox import Sandbox
from deskhand.project.sandbox.versions import Version
from deskhand.project.sandbox_table import SandboxDatabase, SandboxTable
from deskhand.project.validation import Draft
from deskhand.project.versions import Versions
from deskhand.records import Store
from deskhand.records.sandbox_records import GivenRecords, SandboxRecords, put_given
from deskhand.records.sandbox_view import LiveSource, SandboxView
from deskhand.web.files import Files


class Sandboxes:
    def __init__(
        self,
        folder: Path,
        environment: Environment,
        store: Store,
        versions: Versions,
        runtimes: Runtimes,
    ) -> None:
        self._folder = folder
        self._environment = environment
        self._store = store
        self._versions = versions
        self._runtimes = runtimes
        self._table = SandboxTable(store.database, store.project)
        self._latest = versions.draft if versions.has_draft else None

    @asynccontextmanager
    async def open(
        self,
        name: str | None = None,
        *,
        records: GivenRecords | None = None,
        now: datetime | None = None,
        model: ModelSetting | None = None,
        http: HttpAnswers | None = None,
        mcp: McpAnswers | None = None,
        mcp_tools: Mapping[str, Sequence[str]] | None = None,
        draft: Draft | None = None,
    ) -> AsyncIterator[Sandbox]:
        """Open a sandbox on the folder as it is now, or on a replica, on the live publication.

        It is thrown away at the end, unless it has a `name`, by which any server can open it again.
        With `records`, even none, it starts with those and reads no live ones.
        With `now` its clock stands still at that time. One with no zone is in the project's.
        `model` answers for every agent. `http` and `mcp` give the answers to outside calls.
        `draft` stands in for the folder.
        """
        if now is not None and not isinstance(now, datetime):
            raise InvalidArguments(f"'now' is a datetime, not {now!r:.80}.")
        version, files = await self._version(draft)
        if now and not now.tzinfo:
            now = now.replace(tzinfo=ZoneInfo(version.definition.settings.timezone))
        live, own_name = self._store, uuid.uuid4().hex if name is None else name
        await self.sweep()
        is_new = name is None or await self._table.find(checked_id("sandbox", name)) is None
        async with AsyncExitStack() as stack:
            fixed = now.timestamp() if now else None
            id = await self._table.add(own_name, live.clock(), records is None, fixed)
            # One whose records were refused must not be found, empty, by the next attempt.
            removal = await stack.enter_async_context(AsyncExitStack())
            if is_new:
                removal.push_async_callback(lambda: asyncio.shield(self._table.remove(id)))
            reads_live, clock = await self._state(id)
            store = Store(SandboxDatabase(live.database, id), id, clock.now, on=live.on)
            await versions.follow(store, version)
            if records and is_new:
                async with store.locked() as ledger:
                    await put_given(ledger, version.definition.settings.data, records)
            if name is not None:
                removal.pop_all()
            # Under the sandbox's own id the table of live records has nothing.
            below = Store(live.database, live.project if reads_live else id, clock.now)
            source = LiveSource(below)
            outside = Outside(store, self._environment, http, mcp, mcp_tools)
            own = SandboxRecords(SandboxView(store, source))
            runtimes = SandboxRuntimes(self._runtimes, version, files, own, clock, outside, model)
            stack.push_async_callback(runtimes.close)
            yield Sandbox(runtimes, source, clock, outside, partial(self._table.remove, id))

    async def _state(self, id: int) -> tuple[bool, SandboxClock]:
        sql = "SELECT reads_live, fixed_time, skipped_seconds FROM sandboxes WHERE project = ?"
        for reads_live, fixed, skipped in await self._store.database.fetch(sql, id):
            return bool(reads_live), SandboxClock(self._store.clock, fixed, skipped)
        raise SandboxGone

    async def _version(self, draft: Draft | None) -> tuple[Version, Files]:
        if not self._versions.has_draft and (live := await self._versions.in_use()):
            runtime = await self._runtimes.of(live.snapshot)
            contents = await self._versions.snapshots.files(live.snapshot, without=FILES_FOLDER)
            return Version(contents, runtime.definition), runtime.tools.files
        if draft is None:
            draft = Draft(self._folder)
            # The one before has been checked already.
            if self._latest and self._latest.files == draft.files:
                draft = self._latest
            self._latest = draft
        return Version(draft.files, draft.definition), files_in_folder(self._folder)

    async def exists(self, name: str) -> bool:
        await self.sweep()
        return await self._table.find(checked_id("sandbox", name)) is not None

    async def discard(self, name: str) -> None:
        """Throw a sandbox away, if there is one of this name."""
        if id := await self._table.find(checked_id("sandbox", name)):
            await self._table.remove(id)

    async def sweep(self) -> None:
        """Throw away those that are a day old."""
        await self._table.remove_expired(self._store.clock())
