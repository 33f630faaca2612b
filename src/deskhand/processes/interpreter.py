"""Walks a process's nodes. It is run again from the top after each crash, wait or retry, so all
that it does and decides goes through the journal."""

from dataclasses import replace
from typing import Any

from deskhand import limits
from deskhand.config.nodes import Node, Place, Retry, walk
from deskhand.errors import DepthExceeded
from deskhand.processes.frame import (
    Frame,
    Journal,
    JournalEntry,
    NodeFailed,
    Position,
    RunState,
    Stopped,
)
from deskhand.processes.nodes import KINDS
from deskhand.processes.nodes.wait import pause
from deskhand.processes.run import Run, check_input
from deskhand.processes.runtime import Runtime
from deskhand.processes.templates import braced, reads_now

_ONCE = Retry(attempts=1)
_LONGEST_BACKOFF_SECONDS = 3600
# A longer pause between attempts lets go of the worker, as a `wait` node does.
_LONGEST_SLEEP_SECONDS = 30


async def interpret(run: Run, runtime: Runtime, journal: Journal) -> Any:
    """Return the run's output, or raise `NodeFailed` or `Waiting`."""
    frame = Frame(
        RunState(run),
        runtime,
        journal,
        _run_branch,
        _run_subprocess,
        run.process,
        run.input,
        run.id,
        run.depth,
    )
    return await _run_process(frame, "")


async def _run_process(frame: Frame, path: str) -> Any:
    process = frame.runtime.definition.processes[frame.process]
    try:
        await _run_nodes(frame, process.nodes, ("nodes",), path, {})
        if process.output is not None:
            ending = Node.model_validate({"id": "output", "stop": process.output})
            await _run_node(Position(frame, ending, ("output",), f"{path}output", {}))
    except Stopped as stopped:
        return stopped.output
    return None


async def _run_subprocess(at: Position, name: str, written_input: Any) -> Any:
    async def enter(entry: JournalEntry) -> Any:
        given = entry.render({} if written_input is None else written_input)
        if at.frame.depth >= limits.CHAIN_DEPTH:
            raise DepthExceeded.at_limit(limits.CHAIN_DEPTH)
        return check_input(at.frame.runtime.definition.processes[name], given)

    given = (await at.once(enter, shown=False)).result
    inner = replace(
        at.frame, process=name, input=given, id=at.stable_id(), depth=at.frame.depth + 1, results={}
    )
    return await _run_process(inner, f"{at.path}/")


async def _run_branch(at: Position, branch: str) -> Any:
    nodes = at.node.branches[branch]
    # A pass of a loop must not see what only an earlier pass ran.
    for _, node in walk(nodes):
        at.frame.results.pop(node.id or "", None)
    return await _run_nodes(at.frame, nodes, (*at.place, branch), f"{at.path}.{branch}.", at.loop)


async def _run_nodes(
    frame: Frame, nodes: list[Node], place: Place, path: str, loop: dict[str, Any]
) -> Any:
    result = None
    for index, node in enumerate(nodes):
        try:
            result = await _run_node(Position(frame, node, (*place, index), f"{path}{index}", loop))
        except NodeFailed as failure:
            if node.on_error != "continue":
                raise
            result = {"error": {name: failure.error[name] for name in ("code", "message")}}
        if node.id:
            frame.results[node.id] = result
    return result


async def _run_node(at: Position) -> Any:
    at = replace(at, now=at.frame.runtime.clock())
    written = at.node.written
    if not reads_now(braced(written) if at.node.kind in ("if", "for_each") else written):
        return await _attempt(at)

    async def read_clock(entry: JournalEntry) -> float:
        return at.now

    # It has a step of its own, so that a request which a crash cut short is sent again unchanged.
    clock = await at.once(read_clock, shown=False)
    try:
        return await _attempt(replace(at, now=clock.result))
    except NodeFailed as failure:
        # A retry from this node reads the clock again.
        if failure.step == clock.step + 1:
            failure.step = clock.step
        raise


async def _attempt(at: Position) -> Any:
    retry, first_step = at.node.retry or _ONCE, None
    for attempt in range(retry.attempts - 1):
        try:
            return await KINDS[at.node.kind](at)
        except NodeFailed as failure:
            first_step = first_step or failure.step
        await _back_off(at, min(retry.backoff * 2**attempt, _LONGEST_BACKOFF_SECONDS))
    try:
        return await KINDS[at.node.kind](at)
    except NodeFailed as failure:
        failure.step = first_step or failure.step
        raise


async def _back_off(at: Position, seconds: float) -> None:
    async def deadline(entry: JournalEntry) -> float:
        return at.timer.now() + seconds

    until = (await at.once(deadline, shown=False)).result
    if seconds <= _LONGEST_SLEEP_SECONDS:
        await at.timer.sleep(min(seconds, until - at.timer.now()))
    else:
        await pause(at, until, shown=False)
