"""`deskhand demo`."""

import asyncio
import shlex
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from deskhand.cli import context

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
}


def demo(
    once: Annotated[bool, typer.Option("--once", help="Exit instead of starting a chat.")] = False,
) -> None:
    """Lay out an example tea shop and show it working."""
    from deskhand.example import is_example

    folder = context.folder(default=Path() if is_example(Path()) else Path(FOLDER_NAME))
    if (folder / "deskhand.yaml").exists() and not is_example(folder):
        folder /= FOLDER_NAME
    context.run(_play(folder, once))


async def _play(folder: Path, once: bool) -> None:
    from deskhand import Project
    from deskhand.cli.chat import converse, show_turn
    from deskhand.example import lay_out, serve_site, shop_variables, stock

    lay_out(folder)
    with serve_site(folder) as site:
        typer.echo(f"The tea shop is in {folder}, and its site is at {site} while this runs.")
        async with Project.open(folder, env=shop_variables(site)) as shop, _working(shop, once):
            await stock(shop.records)
            # An earlier run has used the code up.
            await shop.records.delete("promo_used", CODE)
            conversation = None
            for title, message in SCENES.items():
                typer.secho(f"\n{title}", bold=True)
                typer.echo(f"{typer.style(CUSTOMER, fg='cyan', bold=True)}: {message}")
                reply = await show_turn(shop, AGENT, message, CUSTOMER, conversation)
                if reply.error:
                    raise typer.Exit(1)
                conversation = reply.conversation
            command = f"deskhand -C {shlex.quote(str(folder))}"
            typer.echo(
                f"\nEdit {folder / 'agents' / 'support.yaml'}, then talk to it with:\n"
                f"  {command} chat {AGENT} --customer {CUSTOMER}\n"
                f"If you ask for a refund, it waits for approval in:\n  {command} runs"
            )
            if not once:
                typer.echo(f"\nNow you are {CUSTOMER}. Try order 1002, or someone else's, 1003.")
                await converse(shop, AGENT, CUSTOMER, conversation)


@asynccontextmanager
async def _working(shop: "Project", once: bool) -> AsyncIterator[None]:
    """Carry triggers for the chat, unless that would swap the user's draft for a publication."""
    if once or await shop.publications():
        yield
        return
    worker = asyncio.create_task(shop.work())
    try:
        yield
    finally:
        worker.cancel()
        await asyncio.wait([worker])
