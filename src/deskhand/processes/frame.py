"""Where a node stands in a run, and how what it does gets into the run's journal."""

import json
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar, cast

from deskhand import limits
from deskhand.config.document import Document
from deskhand.config.nodes import Node, Place
from deskhand.errors import DeskhandError, InternalError, InvalidJson, Recorded, ValueTooLarge
from deskhand.ids import stable_id
from deskhand.processes import templates
from deskhand.processes.headers import Headers
from deskhand.processes.run import Run
from deskhand.processes.runtime import Runtime
from deskhand.processes.secrets import Secrets
from deskhand.processes.timer import Timer
from deskhand.processes.times import Time
from deskhand.records.results import moment

log = logging.getLogger(__name__)

T = TypeVar("T")


class Journal(Protocol):
    async def step(self, name: str, action: Callable[[int], Awaitable[Any]]) -> Any:
        """Run an action with the step's number, and keep and return its JSON result."""

    async def nested(self, step: int, body: Callable[[], Awaitable[Any]]) -> Any:
        """Run a body that has steps of its own, from inside a step."""

    async def park(self, wait: "Waiting") -> Run | None:
        """Wait in memory from inside a step, and return the run as it is when it is due.

        Return None at once if the run is better replayed when its time comes.
        """

    async def wait_for_database(self) -> None:
        """Wait until the database takes writes again."""

    async def note_customers(self, *customers: str | None) -> None:
        """Note that the journal is about to hold something of these customers'."""

    async def note_addressee(self, addressee: str) -> None:
        """Note that the journal is about to hold a message to this customer or chat."""

    async def customers(self) -> set[str]:
        """Return the customers whose data the run has seen. Being written to does not count."""


class NodeFailed(Exception):
    def __init__(self, error: dict[str, Any], step: int) -> None:
        self.error = error
        self.step = step
        """Where a retry of the run begins."""


class Stopped(Exception):
    def __init__(self, output: Any) -> None:
        self.output = output


class Waiting(Exception):
    def __init__(self, waiting: dict[str, Any], due_at: float | None, step: int) -> None:
        self.waiting = waiting
        self.due_at = due_at
        self.step = step


@dataclass
class RunState:
    """All of a run's frames share it, so that an `identify` in a subprocess reaches its caller."""

    run: Run


@dataclass(frozen=True)
class Frame:
    """One process at work: the run's own, or a subprocess."""

    state: RunState
    runtime: Runtime
    journal: Journal
    run_nodes: Callable[["Position", str], Awaitable[Any]]
    """It runs the nodes of a branch, and returns the last one's result."""
    run_subprocess: Callable[["Position", str, Any], Awaitable[Any]]
    process: str
    input: Any
    id: str
    """A subprocess has an id of its own, and owns its own claims."""
    depth: int
    results: dict[str, Any] = field(default_factory=dict)
    in_transaction: bool = False

    @property
    def run(self) -> Run:
        return self.state.run

    @property
    def document(self) -> Document:
        return self.runtime.definition.documents[f"processes/{self.process}"]


@dataclass(frozen=True)
class Position:
    frame: Frame
    node: Node
    place: Place
    """The node is at this place in the process's file."""
    path: str
    """It is the node's path in the run, and also tells a loop's passes apart."""
    loop: dict[str, Any]
    now: float = 0
    """The interpreter sets it as the node begins."""

    @property
    def label(self) -> str:
        return self.node.id or f"{self.node.kind} at line {self.frame.document.line(self.place)}"

    @property
    def timer(self) -> Timer:
        return self.frame.runtime.timer

    @property
    def scope(self) -> templates.Scope:
        frame, run = self.frame, self.frame.run
        about = {
            "id": frame.id,
            "process": frame.process,
            "customer": run.customer,
            "conversation": run.conversation,
            "trigger": run.trigger,
            "started_at": moment(run.created_at).isoformat(),
        }
        given = {"input": frame.input, "headers": Headers(run.headers or {})}
        settings = frame.runtime.definition.settings
        now = Time.at(self.now, settings.timezone, settings.locale)
        return {**given, "nodes": frame.results, "run": about, "now": now, **self.loop}

    def stable_id(self, *what: object) -> str:
        """Return an id that is the same after a crash, and at every attempt."""
        return stable_id(self.frame.run.id, self.path, *what)

    def is_read(self, field_name: str) -> bool:
        """Say whether any template of the process looks at this field of this node's result."""
        whole = f"nodes.{self.node.id}"
        return bool(self.node.id) and any(
            name in (whole, f"{whole}.{field_name}")
            for place, text in self.frame.document.texts()
            for source in templates.sources(place, text)
            for name in templates.names_in(source)
        )

    async def once(
        self, action: Callable[["JournalEntry"], Awaitable[Any]], *, shown: bool = True
    ) -> "JournalEntry":
        """Do something, or find that it was done. Its failure is kept too, and raised."""

        async def act(step: int) -> dict[str, Any]:
            entry = JournalEntry(step, self)
            try:
                return entry.kept(await action(entry), shown)
            except DeskhandError as error:
                return entry.failed(error)
            except Exception:
                log.exception("The node %s of run %s failed", self.label, self.frame.run.id)
                return entry.failed(InternalError("The node failed unexpectedly. See the log."))

        kept = await self.frame.journal.step(self.path, act)
        if "error" in kept:
            where = {"node": kept.get("failed_node", self.label), "process": self.frame.process}
            raise NodeFailed({**kept["error"], **where}, kept["step"])
        return JournalEntry(kept["step"], self, result=kept["result"])

    async def wait_for(
        self,
        look: Callable[["JournalEntry"], Awaitable[Any]],
        waiting: dict[str, Any],
        until: float | None,
        *,
        shown: bool = True,
    ) -> Any:
        """Let the run wait until `look` returns something. Its `entry.at` has the latest answer."""

        def wait(step: int) -> Waiting:
            return Waiting(waiting, until and self.timer.due_at(until), step)

        async def keep_looking(entry: JournalEntry) -> Any:
            # Only a loop can wait so often that replaying after each wait would add up.
            while (found := await look(entry)) is None and "[" in self.path:
                if not (run := await self.frame.journal.park(wait(entry.step))):
                    break
                run = replace(run, input=self.frame.run.input)
                entry.at = replace(self, frame=replace(self.frame, state=RunState(run)))
            return found

        looked = await self.once(keep_looking, shown=shown)
        if looked.result is None:
            raise wait(looked.step)
        return looked.result


@dataclass
class JournalEntry:
    """A step in the journal."""

    step: int
    at: Position
    input: Any = None
    result: Any = None
    inner: list[dict[str, Any]] | None = None
    """A transaction's step holds the entries of its nodes."""
    failed_node: str | None = None
    """A transaction failed at this one of its nodes."""

    def __post_init__(self) -> None:
        self.secrets = Secrets(self.at.frame.runtime.environment)

    def render(self, written: Any) -> Any:
        """Return the node's input. `${VAR}` stays, since the result goes into the journal."""
        self.input = templates.render(written, self.at.scope)
        return self.input

    def render_with_secrets(self, written: Any) -> Any:
        return self.fill(templates.render(self.secrets.marked(written), self.at.scope))

    def fill(self, rendered: Any) -> Any:
        self.input = self.secrets.shown(rendered)
        return self.secrets.filled(rendered)

    def _head(self) -> dict[str, Any]:
        at = self.at
        head = {"step": self.step, "id": at.label, "kind": at.node.kind}
        within = {"inner": self.inner, "failed_node": self.failed_node}
        head |= {name: part for name, part in within.items() if part}
        return {**head, "process": at.frame.process, "input": self.input}

    def kept(self, result: Any, shown: bool) -> dict[str, Any]:
        entry = (
            {**self._head(), "result": result} if shown else {"step": self.step, "result": result}
        )
        return storable("result", entry)

    def failed(self, error: DeskhandError) -> dict[str, Any]:
        message = self.at.frame.runtime.environment.without_secrets(error.message)
        safe = Recorded({"code": error.code, "message": message.encode(errors="replace").decode()})
        try:
            return storable("input", {**self._head(), **safe.to_json()})
        except DeskhandError:
            return {**self._head(), "input": None, **safe.to_json()}


def storable(what: str, value: T) -> T:
    """Return the value as it will come back from the journal."""
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False)
        size = len(text.encode())
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidJson(f"The {what} is not JSON: {error}.") from None
    if size > limits.NODE_RESULT_BYTES:
        raise ValueTooLarge(f"The {what} is over 4 MB. Work on less at a time.")
    return cast("T", json.loads(text))
