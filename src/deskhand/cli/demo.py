"""`deskhand demo`."""

import asyncio
import logging
import secrets
import shlex
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from deskhand.cli import context
from deskhand.errors import InvalidArguments

if TYPE_CHECKING:
    from deskhand import Project

FOLDER_NAME = "deskhand-demo"
AGENT = "support"
CUSTOMER = "anna"
CODE = "TEA10"
SCENES = {
    "An order, from the shop's records": "Where is my order 1001?",
    "A promo code": f"I'd like to redeem the code {CODE}.",
    "The same code again, which the store refuses": f"Please redeem {CODE} one more time.",
    "A question that the shop's site answers": "How much is express delivery?",
    "A question that its documents answer": "How long is a gift card valid?",
}


def demo(
    once: Annotated[bool, typer.Option("--once", help="Exit instead of starting a chat.")] = False,
) -> None:
    """Lay out an example tea shop, serve its console, and show it working."""
    from deskhand.example import is_example

    folder = context.folder(default=Path() if is_example(Path()) else Path(FOLDER_NAME))
    if (folder / "deskhand.yaml").exists() and not is_example(folder):
        folder /= FOLDER_NAME
    context.run(_open_shop(folder, once))


async def _open_shop(folder: Path, once: bool) -> None:
    from deskhand import Project
    from deskhand.cli.chat import converse
    from deskhand.example import lay_out, serve_site, shop_variables, stock

    lay_out(folder)
    with serve_site(folder) as site:
        typer.echo(f"The tea shop is in {folder}, and its site is at {site} while this runs.")
        async with Project.open(folder, env=shop_variables(site)) as shop:
            await stock(shop.records)
            # An earlier run has used the code up.
            await shop.records.delete("promo_used", CODE)
            conversation = f"demo-{secrets.token_hex(3)}"
            async with _serving(shop, conversation) as console:
                is_played = await _play(shop, conversation)
                # At a terminal, the console is worth staying for even with no model.
                if not is_played and (once or not sys.stdin.isatty()):
                    raise typer.Exit(1)
                command = f"deskhand -C {shlex.quote(str(folder))}"
                typer.echo(
                    f"\nEdit {folder / 'agents' / 'support.yaml'}, then talk to it with:\n"
                    f"  {command} chat {AGENT} --customer {CUSTOMER}"
                )
                if not once:
                    typer.echo(
                        f"\nNow you are {CUSTOMER}. Try order 1002, or someone else's, 1003.\n"
                        f"Ask for a refund, and approve it in the console: {console}"
                    )
                    await converse(shop, AGENT, CUSTOMER, conversation)


async def _play(shop: "Project", conversation: str) -> bool:
    """Play the scenes. Return False if the model failed."""
    from deskhand.cli.chat import show_turn

    for title, message in SCENES.items():
        typer.secho(f"\n{title}", bold=True)
        typer.echo(f"{typer.style(CUSTOMER, fg='cyan', bold=True)}: {message}")
        reply = await show_turn(shop, AGENT, message, CUSTOMER, conversation)
        if reply.error:
            return False
    return True


def _listener() -> socket.socket:
    """The shop's site looks for its chat button on the usual port."""
    from deskhand.server.serve import listen

    try:
        return listen("127.0.0.1", 8000)
    except InvalidArguments:
        return listen("127.0.0.1", 0)


@asynccontextmanager
async def _serving(shop: "Project", conversation: str) -> AsyncIterator[str]:
    """Print and yield the link that opens this conversation in the console."""
    from deskhand.server.console import conversation_address
    from deskhand.server.serve import console_link, serve

    # The server's notes would land in the middle of the chat.
    for name in ("requests", "server", "project"):
        logging.getLogger(f"deskhand.{name}").setLevel(logging.WARNING)
    with _listener() as listener:
        link = await console_link(shop, listener, conversation_address(conversation))
        ready = asyncio.Event()
        typer.echo(f"Its console is at {typer.style(link, bold=True)}")
        if await shop.publications():
            await shop.warn_of_unpublished_changes()
        serving = asyncio.create_task(serve(shop, listener, ready.set))
        serving.add_done_callback(lambda _: ready.set())
        try:
            await ready.wait()
            if serving.done():
                serving.result()
            yield link
        finally:
            serving.cancel()
            await asyncio.wait([serving])
