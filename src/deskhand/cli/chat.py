"""Talking to an agent in the terminal."""

import asyncio
import contextlib
import json
import sys
import threading
from concurrent.futures import Future, InvalidStateError
from typing import Annotated

import typer

from deskhand.agents import Event, Reply, TextDelta, ToolStarted
from deskhand.cli import context
from deskhand.cli.context import Agent, Customer, Published, printable
from deskhand.cli.sandbox import InSandbox, Target, run_in
from deskhand.errors import InvalidArguments

_RESULT_CHARS = 300


def chat(
    agent: Agent,
    message: Annotated[
        str | None,
        typer.Option("-m", "--message", metavar="TEXT", help="One turn; print only the reply."),
    ] = None,
    customer: Customer = None,
    conversation: Annotated[
        str | None, typer.Option(metavar="ID", help="The conversation to start or go on with.")
    ] = None,
    published: Published = False,
    sandbox: InSandbox = False,
) -> None:
    """Chat with an agent, and see the tools that it calls."""
    where, is_kept = (published, sandbox, conversation), bool(conversation or not sandbox)
    if message is None:
        answered = run_in(lambda p: converse(p, agent, customer, conversation, is_kept), *where)
        raise typer.Exit(0 if answered else 1)
    reply = run_in(
        lambda p: p.chat(agent, message, customer=customer, conversation=conversation), *where
    )
    context.show_text(reply.text)
    _say_who_answers(reply)
    if reply.question and not is_kept:
        context.notice("To answer in a sandbox, begin the chat with --conversation ID.")
    elif reply.question:
        context.notice(f"To answer, send yes or no with: --conversation {reply.conversation}")
    if reply.error:
        context.fail(reply.error)


def _say_who_answers(reply: Reply) -> None:
    if reply.state != "agent":
        context.notice("This conversation is now a person's to answer, in the console.")


class _Screen:
    def __init__(self, agent: str) -> None:
        self._agent = agent
        self._mid_reply = False

    def show(self, event: Event) -> None:
        if isinstance(event, TextDelta):
            if not self._mid_reply:
                typer.secho(f"{self._agent}: ", nl=False, bold=True, fg="green")
            text = event.text if self._mid_reply else event.text.lstrip()
            typer.echo(printable(text), nl=False)
            self._mid_reply = True
            return
        self.end_line()
        if isinstance(event, ToolStarted):
            line = f"→ {event.name} {json.dumps(event.arguments, ensure_ascii=False)}"
        else:
            result = " ".join(event.result.split())
            line = f"← {result[:_RESULT_CHARS]}{'…' * (len(result) > _RESULT_CHARS)}"
        typer.secho(f"  {printable(line)}", dim=True)

    def end_line(self) -> None:
        if self._mid_reply:
            typer.echo()
        self._mid_reply = False


async def show_turn(
    project: Target, agent: str, text: str, customer: str | None, conversation: str | None
) -> Reply:
    screen = _Screen(agent)
    reply = await project.chat(
        agent, text, customer=customer, conversation=conversation, on_event=screen.show
    )
    screen.end_line()
    if reply.error:
        screen.show(TextDelta(reply.text))
        screen.end_line()
        context.report(reply.error)
    if reply.question:
        typer.secho(printable(f"  [{'] ['.join(reply.question.buttons)}]"), dim=True)
    _say_who_answers(reply)
    return reply


async def converse(
    project: Target,
    agent: str,
    customer: str | None,
    conversation: str | None,
    is_kept: bool = True,
) -> bool:
    """Chat until the input ends, and say whether every turn was answered."""
    (await project.definition()).agent(agent)
    if sys.stdin.isatty():
        who = f"customer {customer}" if customer else "no known customer (see --customer)"
        context.notice(f"Chatting with {agent} as {who}. Ctrl-D ends it.")
    answered = True
    while (text := await _next_line()) is not None:
        if not text.strip():
            continue
        try:
            reply = await show_turn(project, agent, text, customer, conversation)
        except InvalidArguments as error:
            context.report(error)
            answered = False
        else:
            conversation, answered = reply.conversation, answered and not reply.failed
    if conversation and is_kept and sys.stdin.isatty():
        context.notice(f"\nTo go on later, add: --conversation {conversation}")
    return answered


async def _next_line() -> str | None:
    line: Future[str] = Future()

    def read() -> None:
        # The unbuffered file has no lock for this thread to be holding when the program exits.
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as typed:
            text = typed.readline().decode(errors="replace")
        with contextlib.suppress(InvalidStateError):
            line.set_result(text)

    if sys.stdin.isatty():
        typer.secho("you: ", nl=False, bold=True, fg="cyan")
    # It is a daemon, so that Ctrl-C does not have to wait for a line.
    threading.Thread(target=read, daemon=True).start()
    text = await asyncio.wrap_future(line)
    return text.rstrip("\r\n") if text else None
