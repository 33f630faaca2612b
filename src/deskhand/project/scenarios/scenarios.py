"""`Project.scenarios`: testing the draft, and the gate on publishing."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from hashlib import sha256
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, TypeVar

from deskhand import background
from deskhand.config.folder import attachment_paths
from deskhand.errors import (
    InvalidArguments,
    InvalidProject,
    NotDefined,
    Problem,
    ScenariosFailed,
    suggestion,
)
from deskhand.project.scenario_files import ScenarioFiles, load_scenarios
from deskhand.project.scenarios.jobs import Jobs
from deskhand.project.validation import Draft
from deskhand.project.versions import Versions
from deskhand.publications import Publication
from deskhand.records import Store
from deskhand.scenarios import Attempt, Report, Result
from deskhand.scenarios.table import Job, LastResult, ScenarioTable

if TYPE_CHECKING:
    from deskhand.project.runtimes import Runtimes
    from deskhand.project.sandbox import Sandboxes

log = logging.getLogger(__name__)

T = TypeVar("T")

_AT_ONCE = 8
_MOST_REPEATS = 100
# The console waits this long for a job, and then shows that it goes on.
_RUN_WAIT_SECONDS = 2
_PUBLISH_WAIT_SECONDS = 15


@dataclass(frozen=True)
class Listed:
    name: str
    file: str
    description: str
    gate: bool
    mistakes: list[Problem]
    last: LastResult | None
    outdated: bool


class Scenarios:
    def __init__(
        self,
        folder: Path,
        store: Store,
        versions: Versions,
        wiring: Callable[[], tuple["Sandboxes", "Runtimes"]],
    ) -> None:
        """`wiring` is called only when needed, so a project with no scenarios loads little."""
        self._folder = folder
        self._versions = versions
        self._wiring = wiring
        self._table = ScenarioTable(store)
        self._jobs = Jobs(self._table)
        self.job: Callable[[], Awaitable[Job]] = self._table.job

    async def close(self) -> None:
        await self._jobs.close()

    async def test(
        self,
        pattern: str | None = None,
        *,
        repeat: int = 1,
        model: str | None = None,
        on_result: Callable[[Result], None] | None = None,
    ) -> Report:
        """Play the scenarios whose names hold the pattern, in which `*` is any text."""
        if not 1 <= repeat <= _MOST_REPEATS:
            raise InvalidArguments(f"'repeat' is 1 to {_MOST_REPEATS}, not {repeat}.")
        if model is not None:
            from deskhand.models import mistake_in

            if mistake := mistake_in(model):
                raise InvalidArguments(mistake)
        draft = self._versions.read_draft()
        found = await self._load_and_warn(draft)
        chosen = _chosen(list(found.contents), pattern)
        # Nobody may take it that a file passed, when it was not understood.
        if mistakes := [each for each in found.problems if each.file in chosen]:
            raise InvalidProject(mistakes)
        if not (names := [name for name in found.valid if found.paths[name] in chosen]):
            raise InvalidProject(f"None of these is a scenario: {', '.join(sorted(chosen))}.")
        return await self._play(draft, found, names, repeat, model, on_result)

    async def gate(self, draft: Draft) -> int:
        """Return how many scenarios a draft has passed, or refuse its publication."""
        found = await self._load_and_warn(draft)
        names = [name for name, scenario in found.checked().valid.items() if scenario.gate]
        if names and (failed := (await self._play(draft, found, names)).failed):
            raise ScenariosFailed(
                "Nothing was published, because these scenarios failed: "
                f"{', '.join(each.name for each in failed)}. Mend the draft or the scenarios.",
                failed,
            )
        return len(names)

    async def _load(self, draft: Draft) -> ScenarioFiles:
        return await asyncio.to_thread(load_scenarios, self._folder, draft.definition)

    async def _load_and_warn(self, draft: Draft) -> ScenarioFiles:
        found = await self._load(draft)
        for warning in found.warnings:
            log.warning("%s", warning)
        return found

    async def _play(
        self,
        draft: Draft,
        found: ScenarioFiles,
        names: list[str],
        repeat: int = 1,
        model: str | None = None,
        on_result: Callable[[Result], None] | None = None,
    ) -> Report:
        from deskhand.project.scenarios.player import Player, Stage

        began, stage = time.monotonic(), Stage(*self._wiring(), draft, model)
        definition, tested = draft.definition, await asyncio.to_thread(self._draft_hash, draft)
        models = [model or a.model or definition.settings.model for a in definition.agents.values()]
        # The embedded model answers one at a time, and a turn's time would run out in its queue.
        embedded = any(stage.runtimes.models.describe(m).startswith("local:") for m in models)
        places = asyncio.Semaphore(1 if embedded else _AT_ONCE)

        async def once(name: str) -> Attempt:
            async with places:
                return await Player(stage, found.valid[name], found.documents[name]).play()

        async def repeated(name: str) -> Result:
            attempts = await _together(once(name) for _ in range(repeat))
            result = Result(name, found.paths[name], attempts)
            # What another model did says nothing of the draft.
            if model is None:
                await self._table.save(result, _fingerprint(tested, found.contents[result.file]))
            if on_result:
                on_result(result)
            return result

        await self._table.keep_only(set(found.paths))
        return Report(await _together(map(repeated, names)), time.monotonic() - began)

    def _draft_hash(self, draft: Draft) -> bytes:
        """What is in `files/` may be large, so its sizes and times stand for it."""
        attached = [
            (name, (status := path.stat()).st_size, status.st_mtime_ns)
            for name, path in attachment_paths(self._folder).items()
        ]
        return sha256(repr((sorted(draft.files.items()), attached)).encode()).digest()

    async def listing(self) -> tuple[list[Listed], list[Problem]]:
        """Return each scenario with its last result, and the warnings about the folder."""
        results = await self._table.results()
        if not self._versions.has_draft:
            return [
                Listed(name, last.result.file, "", True, [], last, False)
                for name, last in sorted(results.items())
            ], []
        draft = self._versions.read_draft()
        found, current = await self._load(draft), await asyncio.to_thread(self._draft_hash, draft)
        listed = []
        for name, file in found.paths.items():
            scenario, last = found.valid.get(name), results.get(name)
            about = (scenario.description, scenario.gate) if scenario else ("", True)
            mistakes = [each for each in found.problems if each.file == file]
            outdated = bool(last and last.tested != _fingerprint(current, found.contents[file]))
            listed.append(Listed(name, file, *about, mistakes, last, outdated))
        unnamed = [each for each in found.problems if each.file not in found.paths.values()]
        return listed, found.warnings + unnamed

    async def refusals(self) -> list[Result]:
        """Return the failures that stand in the way of publishing the draft as it is now."""
        return [
            each.last.result
            for each in (await self.listing())[0]
            if each.last and each.gate and not (each.outdated or each.last.result.passed)
        ]

    async def start(self, name: str | None = None) -> None:
        """Test in the background. `job` tells any replica whether that goes on."""
        await self._jobs.start(
            lambda: self.test(name), publishing=False, wait_seconds=_RUN_WAIT_SECONDS
        )

    async def start_publishing(
        self, publish: Callable[[], Awaitable[Publication]]
    ) -> Publication | None:
        """Return the publication, or None if the gate is slow and goes on in the background."""
        return await self._jobs.start(publish, publishing=True, wait_seconds=_PUBLISH_WAIT_SECONDS)

    async def draft_from(self, conversation: str, *, sandbox: str | None = None) -> str:
        """Return the text of a scenario that plays a conversation again."""
        from deskhand.project.scenarios.drafting import draft_from

        return await draft_from(*self._wiring(), conversation, sandbox)


async def _together(work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """If one raises, the others stop, so that no sandbox stays open behind the error."""
    tasks: list[asyncio.Task[Any]] = [asyncio.create_task(each) for each in work]
    try:
        return list(await asyncio.gather(*tasks))
    finally:
        await background.stop(*tasks)


def _chosen(files: list[str], pattern: str | None) -> set[str]:
    """A scenario's whole name, or its file's, chooses that one alone."""
    if not files:
        raise NotDefined("There are no scenarios. Each is a YAML file in scenarios/.")
    names = {file: PurePosixPath(file).stem for file in files}
    chosen = {file for file, name in names.items() if pattern in (None, name, file)}
    if chosen or pattern is None:
        return chosen
    glob = pattern if set(pattern) & set("*?[") else f"*{pattern}*"
    if chosen := {f for f, name in names.items() if fnmatchcase(name.lower(), glob.lower())}:
        return chosen
    raise NotDefined(f"No scenario matches {pattern!r}. {suggestion(pattern, names.values())}")


def _fingerprint(draft_hash: bytes, scenario: bytes) -> str:
    return sha256(draft_hash + scenario).hexdigest()
