"""`Project.scenarios`: testing the draft, and the gate on publishing."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from hashlib import sha256
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, TypeVar

from deskhand import background
from deskhand.config.folder import read_scenarios
from deskhand.errors import (
    DeskhandError,
    InternalError,
    InvalidArguments,
    InvalidProject,
    NotDefined,
    Problem,
    ScenariosFailed,
    VersionConflict,
    suggestion,
)
from deskhand.project.scenario_files import ScenarioFiles, parse_scenarios
from deskhand.project.validation import Draft
from deskhand.project.versions import Versions
from deskhand.publications import Publication
from deskhand.records import Store
from deskhand.scenarios import Attempt, Report, Result
from deskhand.scenarios.table import LEASE_SECONDS, Job, LastResult, ScenarioTable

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
        self._jobs: set[asyncio.Task[Any]] = set()
        self.job: Callable[[], Awaitable[Job]] = self._table.job

    async def close(self) -> None:
        await background.stop(*self._jobs)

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
        files, found = self._read(draft)
        chosen = _chosen(list(files), pattern)
        # Nobody may take it that a file passed, when it was not understood.
        if mistakes := [each for each in found.problems if each.file in chosen]:
            raise InvalidProject(mistakes)
        strangers = [each for each in found.strangers if each.file in chosen]
        if not (names := [name for name in found.valid if found.paths[name] in chosen]):
            raise InvalidProject(strangers)
        for warning in strangers:
            log.warning("%s", warning)
        return await self._play(draft, files, found, names, repeat, model, on_result)

    async def gate(self, draft: Draft) -> int:
        """Return how many scenarios a draft has passed, or refuse its publication."""
        files, found = self._read(draft)
        names = [name for name, scenario in found.checked().valid.items() if scenario.gate]
        if names and (failed := (await self._play(draft, files, found, names)).failed):
            raise ScenariosFailed(
                "Nothing was published, because these scenarios failed: "
                f"{', '.join(each.name for each in failed)}. Mend the draft or the scenarios.",
                failed,
            )
        return len(names)

    def _read(self, draft: Draft) -> tuple[dict[str, bytes], ScenarioFiles]:
        files = read_scenarios(self._folder)
        return files, parse_scenarios(files, draft.definition)

    async def _play(
        self,
        draft: Draft,
        files: Mapping[str, bytes],
        found: ScenarioFiles,
        names: list[str],
        repeat: int = 1,
        model: str | None = None,
        on_result: Callable[[Result], None] | None = None,
    ) -> Report:
        from deskhand.project.scenarios.player import Player, Stage

        began, stage = time.monotonic(), Stage(*self._wiring(), draft, model)
        definition = draft.definition
        models = [model or a.model or definition.settings.model for a in definition.agents.values()]
        # The embedded model answers one at a time, and a turn's time would run out in its queue.
        embedded = any(stage.runtimes.models.describe(m).startswith("local:") for m in models)
        places = asyncio.Semaphore(1 if embedded else _AT_ONCE)

        async def once(name: str) -> Attempt:
            async with places:
                return await Player(stage, found.valid[name], found.documents[name]).play()

        async def repeated(name: str) -> Result:
            attempts = await asyncio.gather(*(once(name) for _ in range(repeat)))
            result = Result(name, found.paths[name], attempts)
            # What another model did says nothing of the draft.
            if model is None:
                await self._table.save(result, _fingerprint(draft, files[result.file]))
            if on_result:
                on_result(result)
            return result

        await self._table.keep_only(set(found.paths))
        tasks: list[asyncio.Task[Any]] = [asyncio.create_task(repeated(name)) for name in names]
        try:
            return Report(await asyncio.gather(*tasks), time.monotonic() - began)
        finally:
            await background.stop(*tasks)

    async def listing(self) -> tuple[list[Listed], list[Problem]]:
        """Return each scenario with its last result, and a warning for each other file."""
        results = await self._table.results()
        if not self._versions.has_draft:
            return [
                Listed(name, last.result.file, "", True, [], last, False)
                for name, last in sorted(results.items())
            ], []
        draft = self._versions.read_draft()
        files, found = await asyncio.to_thread(self._read, draft)
        listed = []
        for name, file in found.paths.items():
            scenario, last = found.valid.get(name), results.get(name)
            about = (scenario.description, scenario.gate) if scenario else ("", True)
            mistakes = [each for each in found.problems if each.file == file]
            outdated = bool(last and last.tested != _fingerprint(draft, files[file]))
            listed.append(Listed(name, file, *about, mistakes, last, outdated))
        unnamed = [each for each in found.problems if each.file not in found.paths.values()]
        return listed, found.strangers + unnamed

    async def refusals(self) -> list[Result]:
        """Return the failures that stand in the way of publishing the draft as it is now."""
        return [
            each.last.result
            for each in (await self.listing())[0]
            if each.last and each.gate and not (each.outdated or each.last.result.passed)
        ]

    async def start(self, name: str | None = None) -> None:
        """Test in the background. `job` tells any replica whether that goes on."""
        await self._as_job(lambda: self.test(name), False, _RUN_WAIT_SECONDS)

    async def start_publishing(
        self, publish: Callable[[], Awaitable[Publication]]
    ) -> Publication | None:
        """Return the publication, or None if the gate is slow and goes on in the background."""
        return await self._as_job(publish, True, _PUBLISH_WAIT_SECONDS)

    async def _as_job(
        self, work: Callable[[], Awaitable[T]], publishing: bool, seconds: float
    ) -> T | None:
        if not await self._table.begin_job(publishing=publishing):
            raise VersionConflict("The scenarios are running already. Wait until they end.")
        waited_for = True

        async def job() -> T | DeskhandError:
            renewing = background.repeat(self._table.renew_job, LEASE_SECONDS / 3)
            renewal, outcome = asyncio.create_task(renewing), None
            try:
                done = await work()
            except DeskhandError as error:
                outcome = error
            except Exception:
                log.exception("The scenarios could not be run")
                outcome = InternalError("The scenarios could not be run. The log says why.")
            finally:
                await background.stop(renewal)
            # An error that the request still waits for is shown there, and only there.
            await self._table.end_job(None if waited_for else outcome)
            return outcome or done

        self._jobs.add(task := asyncio.create_task(job()))
        task.add_done_callback(self._jobs.discard)
        await asyncio.wait([task], timeout=seconds)
        waited_for = False
        if not task.done():
            return None
        if isinstance(result := task.result(), DeskhandError):
            raise result
        return result

    async def draft_from(self, conversation: str, *, sandbox: str | None = None) -> str:
        """Return the text of a scenario that plays a conversation again."""
        from deskhand.project.scenarios.drafting import draft_from

        return await draft_from(*self._wiring(), conversation, sandbox)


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


def _fingerprint(draft: Draft, scenario: bytes) -> str:
    return sha256(repr((sorted(draft.files.items()), scenario)).encode()).hexdigest()
