"""What every command shares: the folder, the event loop, and how results and errors are shown."""

import asyncio
import contextlib
import getpass
import json
import logging
import re
import signal
import sys
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, TypeVar

import typer

from deskhand.errors import DeskhandError, InvalidJson, InvalidProject, NotDefined, ScenariosFailed

if TYPE_CHECKING:
    from deskhand.project import Project

T = TypeVar("T")

Agent = Annotated[str, typer.Argument(help="The name of a file in agents/.")]
Customer = Annotated[str | None, typer.Option(metavar="ID", help="The customer to act for.")]
Published = Annotated[
    bool, typer.Option("--published", help="The live publication, not the draft.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]

_TERMINAL_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_folder: Path | None = None


class _Notices(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        label = "" if record.levelno <= logging.INFO else f"{record.levelname.lower()}: "
        return label + printable(super().format(record))


def start(given_folder: Path | None, *, verbose: bool) -> None:
    global _folder
    _folder = given_folder
    handler = logging.StreamHandler()
    handler.setFormatter(_Notices())
    log = logging.getLogger("deskhand")
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.DEBUG if verbose else logging.INFO)


def folder(default: Path = Path()) -> Path:
    return _folder or default


def run(command: Coroutine[Any, Any, T]) -> T:
    try:
        return asyncio.run(command)
    except DeskhandError as error:
        fail(error)


def in_project(command: Callable[["Project"], Awaitable[T]], *, published: bool = False) -> T:
    from deskhand.project import Project

    async def opened() -> T:
        async with Project.open(folder(), published=published) as project:
            return await command(project)

    return run(opened())


async def until_stopped(work: Coroutine[Any, Any, None]) -> None:
    """SIGINT and SIGTERM cancel the work, which is then an ordinary end."""
    working = asyncio.create_task(work)
    for stop in (signal.SIGINT, signal.SIGTERM):
        with contextlib.suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(stop, working.cancel)
    with contextlib.suppress(asyncio.CancelledError):
        await working


def person() -> str:
    """Return who is at the keyboard, for history."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "operator"


def json_text(argument: str) -> str:
    """Return the argument, or with `-`, standard input."""
    from deskhand.config.files import decode_text
    from deskhand.records.values import LONGEST_TEXT

    if argument != "-":
        return argument
    try:
        return decode_text(sys.stdin.buffer.read(LONGEST_TEXT + 1))
    except UnicodeDecodeError:
        raise InvalidJson("Standard input is not UTF-8 text. Save it as UTF-8.") from None


def parsed_json(argument: str) -> Any:
    from deskhand.records import parse_json

    return parse_json(json_text(argument))


def one_line(value: Any) -> str:
    return printable(json.dumps(value, ensure_ascii=False))


def printable(text: str) -> str:
    """Text from a customer, a model or a page must not be able to steer the terminal."""
    return _TERMINAL_CONTROL.sub("", text)


def show_text(text: str) -> None:
    print(printable(text) if sys.stdout.isatty() else text)


def show_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2 if sys.stdout.isatty() else None))


def show(value: Any, lines: Iterable[str], *, as_json: bool) -> None:
    """Print one result, as JSON for a program or as lines for a person."""
    if as_json:
        show_json(value)
    else:
        for line in lines:
            show_text(line)


def notice(text: str) -> None:
    print(printable(text), file=sys.stderr)


def report(error: DeskhandError, **where: str) -> None:
    """A person at a terminal gets a sentence, and a program the error object."""
    if isinstance(error, InvalidProject):
        notice(error.message)
    elif sys.stderr.isatty():
        details = [error.code, *(f"{name} {value}" for name, value in where.items())]
        notice(f"error: {error.message} [{', '.join(details)}]")
    else:
        notice(json.dumps({"error": error.to_json()["error"] | where}, ensure_ascii=False))


def fail(error: DeskhandError) -> NoReturn:
    if isinstance(error, ScenariosFailed):
        from deskhand.scenarios import reports

        for result in error.failed:
            show_text(f"{reports.headline(result)}\n{reports.details(result)}\n")
        show_text("To publish all the same, run 'deskhand publish --skip-tests'.")
    report(error)
    raise typer.Exit(2 if isinstance(error, InvalidProject | NotDefined) else 1)
