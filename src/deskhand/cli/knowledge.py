"""Indexing a project's knowledge, and searching it."""

from typing import TYPE_CHECKING, Annotated

import typer

from deskhand.cli import context
from deskhand.cli.context import AsJson, Published

if TYPE_CHECKING:
    from deskhand.knowledge import SyncReport
    from deskhand.project import Project

app = typer.Typer(no_args_is_help=True, help="Index and search your documents and sites.")


@app.command()
def sync(
    name: Annotated[str | None, typer.Argument(help="Else every knowledge.")] = None,
) -> None:
    """Index the draft's files and read the sites. List what could not be read."""
    from rich.console import Console
    from rich.progress import Progress

    async def synced(project: "Project") -> "list[SyncReport]":
        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task("Looking for changes", total=None)

            def show(doing: str, done: int, total: int) -> None:
                bar.update(task, description=doing, completed=done, total=total)

            return await project.knowledge.sync(name, on_progress=show)

    reports = context.in_project(synced)
    if not reports:
        context.notice("There is no knowledge. Add it under 'knowledge' in deskhand.yaml.")
    for report in reports:
        context.show_text(
            f"{report.name}: documents {report.documents}, passages {report.passages}, "
            f"newly indexed {len(report.indexed)}, not read {len(report.failed)}"
        )
        for source, cause in report.failed.items():
            context.show_text(f"  {source}: {cause}")
        for setting, cause in report.model_problems.items():
            context.show_text(f"  Searches go on without the full help of '{setting}'. {cause}")


@app.command()
def search(name: str, query: str, as_json: AsJson = False, published: Published = False) -> None:
    """Print what search_knowledge would give an agent."""
    from deskhand.knowledge.results import tool_answer

    found = context.in_project(lambda p: p.knowledge.search(name, query), published=published)
    answer, shown = tool_answer(found), []
    for number, result in enumerate(answer["results"], 1):
        page = f", page {result['page']}" if "page" in result else ""
        shown.append(f"{number}. {result['title']} ({result['source']}{page})\n{result['text']}")
    context.show(answer, ["\n\n".join(shown) or answer["message"]], as_json=as_json)
