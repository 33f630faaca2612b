"""`--sandbox`, which `chat`, `call` and `run` share."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Annotated, TypeAlias, TypeVar

import typer

from deskhand.cli import context
from deskhand.errors import InvalidArguments
from deskhand.ids import stable_id

if TYPE_CHECKING:
    from deskhand.project import Project
    from deskhand.project.sandbox import Sandbox

T = TypeVar("T")

InSandbox = Annotated[
    bool, typer.Option("--sandbox", help="Try the draft: nothing real changes or is sent.")
]
Target: TypeAlias = "Project | Sandbox"


@asynccontextmanager
async def opened(
    published: bool, sandbox: bool, conversation: str | None = None
) -> AsyncIterator[Target]:
    """Open the project, or a sandbox. One for a named conversation is kept, to go on with it."""
    from deskhand.project import Project

    if published and sandbox:
        raise InvalidArguments("A sandbox runs the draft. Leave out --published or --sandbox.")
    # Opening the draft itself would put its `data:` rules in force, if nothing is published.
    async with Project.open(context.folder(), published=published or sandbox) as project:
        if not sandbox:
            yield project
            return
        name = f"chat:{stable_id(conversation)}" if conversation else None
        async with project.sandbox(name) as trial:
            yield trial
            await _report(trial)


def run_in(
    command: Callable[[Target], Awaitable[T]],
    published: bool,
    sandbox: bool,
    conversation: str | None = None,
) -> T:
    async def run() -> T:
        async with opened(published, sandbox, conversation) as target:
            return await command(target)

    return context.run(run())


async def _report(trial: "Sandbox") -> None:
    lines = [
        f"would have {each.change} {each.collection}/{each.key}"
        + ("" if each.change == "deleted" else f": {context.one_line(each.after)}")
        for each in await trial.changes()
    ]
    for call in await trial.sent():
        verb = "sent to" if call.kind == "send" else "called"
        lines.append(f"would have {verb} {call.target}: {call.text}")
    for run in await trial.runs.latest():
        if run.error:
            lines.append(f"{run.process} failed: {run.error['message']}")
        elif waiting := run.waiting:
            until = (
                f"for an answer: {run.question}" if run.question else f"until {waiting['until']}"
            )
            lines.append(f"{run.process} waits {until}")
    for line in lines or ["nothing would have changed or been sent"]:
        context.notice(f"sandbox: {line}")
