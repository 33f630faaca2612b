"""The nodes that only steer: `if`, `for_each`, `process`, `stop` and `fail`."""

from dataclasses import replace
from typing import Any, NoReturn

from deskhand import limits
from deskhand.errors import InvalidArguments, ProcessFailed
from deskhand.processes.frame import JournalEntry, Position, Stopped
from deskhand.processes.templates import as_text, braced, render


async def branch(at: Position) -> Any:
    async def decide(entry: JournalEntry) -> Any:
        entry.input = at.node.condition
        return {"value": bool(render(braced(at.node.condition), at.scope))}

    result = (await at.once(decide)).result
    if at.node.id:
        at.frame.results[at.node.id] = result
    await at.frame.run_nodes(at, "then" if result["value"] else "else")
    return result


async def loop(at: Position) -> Any:
    async def list_items(entry: JournalEntry) -> Any:
        entry.input = at.node.for_each
        items = render(braced(at.node.for_each), at.scope)
        if not isinstance(items, list):
            raise InvalidArguments(f"'for_each' takes a list, not {as_text(items)!r:.80}.")
        if len(items) > limits.LOOP_ITEMS:
            raise InvalidArguments(
                f"'for_each' takes {limits.LOOP_ITEMS:,} items at most. Work in several runs."
            )
        return items

    results = []
    for index, item in enumerate((await at.once(list_items)).result):
        this_pass = replace(at, path=f"{at.path}[{index}]", loop={"item": item, "index": index})
        results.append(await at.frame.run_nodes(this_pass, "do"))
    return {"count": len(results), "results": results}


async def subprocess(at: Position) -> Any:
    assert at.node.process
    return await at.frame.run_subprocess(at, at.node.process.name, at.node.process.input)


async def stop(at: Position) -> NoReturn:
    async def output(entry: JournalEntry) -> Any:
        return render(at.node.stop, at.scope)

    raise Stopped((await at.once(output)).result)


async def fail(at: Position) -> Any:
    async def refuse(entry: JournalEntry) -> NoReturn:
        raise ProcessFailed(as_text(render(at.node.fail, at.scope)))

    return await at.once(refuse)
