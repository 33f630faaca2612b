"""Running processes, and looking after their runs."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from deskhand.cli import context
from deskhand.cli.context import AsJson, Customer, Published, one_line
from deskhand.cli.sandbox import InSandbox, run_in
from deskhand.errors import DeskhandError

if TYPE_CHECKING:
    from deskhand.processes import Run
    from deskhand.processes.runs import Runs
    from deskhand.project import Project

T = TypeVar("T")

app = typer.Typer(help="List, show, approve, reject, cancel, retry and rerun runs.")

_OUTCOME_CHARS = 120

Id = Annotated[str, typer.Argument(metavar="RUN", help="The run's id.")]
OfProcess = Annotated[str | None, typer.Option(metavar="NAME")]
WithStatus = Annotated[str | None, typer.Option(metavar="S", help="Such as waiting.")]
Limit = Annotated[int, typer.Option(metavar="N")]
Before = Annotated[str | None, typer.Option(metavar="RUN", help="Only older ones.")]


def run(
    process: Annotated[str, typer.Argument(help="The name of a file in processes/.")],
    input: Annotated[str, typer.Argument(metavar="[JSON]", help="- for standard input.")] = "{}",
    customer: Customer = None,
    published: Published = False,
    sandbox: InSandbox = False,
) -> None:
    """Run a process until it ends or waits, and print its output."""
    ended = run_in(
        lambda target: target.run(process, context.parsed_json(input), customer=customer),
        *(published, sandbox),
    )
    _show_result(ended, can_go_on=not sandbox)


def _show_result(run: "Run", *, can_go_on: bool = True) -> None:
    from deskhand.processes.runs import result_of

    try:
        context.show_json(result_of(run))
    except DeskhandError as error:
        node = (run.error or {}).get("node")
        context.report(error, run=run.id, **({"node": node} if node else {}))
        raise typer.Exit(1) from None
    if not can_go_on:
        return
    if run.waiting and "question" in run.waiting:
        context.notice(f"{run.waiting['question']} Answer with: deskhand runs approve {run.id}")
    elif run.waiting:
        context.notice("It goes on only while 'deskhand worker' is running.")


def worker(
    # The flag is accepted and unused, since a worker follows the live publication in any case.
    published: Annotated[bool, typer.Option("--published", hidden=True)] = False,
) -> None:
    """Execute runs, schedules and record triggers, and take over the runs of dead processes."""
    context.in_project(lambda project: context.until_stopped(project.work()), published=True)


def _with_runs(command: Callable[["Runs"], Awaitable[T]]) -> T:
    # A run has its own snapshot, so a draft with mistakes does not get in its way.
    return context.in_project(lambda project: command(project.runs), published=True)


@app.callback(invoke_without_command=True)
def list_by_default(
    asked: typer.Context,
    process: OfProcess = None,
    status: WithStatus = None,
    limit: Limit = 50,
    before: Before = None,
    as_json: AsJson = False,
) -> None:
    if asked.invoked_subcommand is None:
        list_runs(process, status, limit, before, as_json)


@app.command("list")
def list_runs(
    process: OfProcess = None,
    status: WithStatus = None,
    limit: Limit = 50,
    before: Before = None,
    as_json: AsJson = False,
) -> None:
    """List the latest runs."""
    found = _with_runs(
        lambda runs: runs.latest(process=process, status=status, limit=limit, before=before)
    )
    shown = [each.to_json() for each in found]
    context.show(shown, map(_summary, shown), as_json=as_json)


def _summary(run: dict[str, Any]) -> str:
    from deskhand.processes.run import in_brief

    error, waiting = run["error"], run["waiting"] or {}
    if error:
        outcome = f"{error['code']}: {error['message']}"
    elif run["output"] is not None:
        outcome = in_brief(run["output"])
    else:
        outcome = waiting.get("question") or waiting.get("confirm") or waiting.get("until", "")
    outcome = " ".join(outcome.split())
    if len(outcome) > _OUTCOME_CHARS and not waiting:
        outcome = f"{outcome[:_OUTCOME_CHARS]}…"
    parts = [run["id"], _time(run["created_at"]), run["process"], f"{run['status']:9}", outcome]
    return "  ".join(parts).rstrip()


def _time(moment: str) -> str:
    return f"{moment[:19].replace('T', ' ')}Z"


@app.command()
def show(id: Id, as_json: AsJson = False) -> None:
    """Show a run, with the result of each node, and each answer and attempt."""
    found = _with_runs(lambda runs: runs.describe(id))
    lines = [_summary(found), f"input: {one_line(found['input'])}"]
    for node in found["nodes"]:
        outcome = one_line(node.get("error") or node["result"])
        name = f"{node['id']} (undone)" if node.get("undone") else node["id"]
        lines.append(f"  {node['started_at'][11:19]}  {name}: {outcome:.300}")
    if running := found["running"]:
        lines.append(f"  {running['started_at'][11:19]}  {running['id']}: running")
    if ending := {"succeeded": "output", "failed": "error"}.get(found["status"]):
        lines.append(f"{ending}: {one_line(found[ending])}")
    if found["events"]:
        lines += ["history:", *map(_event, found["events"])]
    context.show(found, lines + _ways_on(found), as_json=as_json)


def _event(event: dict[str, Any]) -> str:
    about = event.get("question") or event.get("run") or event.get("error", {}).get("message")
    by = f" by {event['by']}" if event["by"] else ""
    line = f"{_time(event['at'])}  {event['event']}{by}{f': {about}' if about else ''}"
    return f"  {' '.join(line.split())}"


def _ways_on(run: dict[str, Any]) -> list[str]:
    """Say what a retry and a rerun of a failed run would each see."""
    if not (changed := run["changed"]):
        return []
    names = [f"the record {each['collection']}/{each['key']}" for each in changed["records"]]
    names += ["the project's files"] if changed["files"] else []
    return [
        *([f"Changed since, and seen only by a rerun: {', '.join(names)}."] if names else []),
        f"'deskhand runs retry {run['id']}' goes on from the failed node, with the run's own "
        "files and what earlier nodes read.",
        f"'deskhand runs rerun {run['id']}' starts again with this input, on the live "
        "publication and the records as they are now.",
    ]


def _steer(id: str, change: Callable[["Runs"], Awaitable[object]]) -> "Run":
    async def change_and_settle(runs: "Runs") -> "Run":
        await change(runs)
        return await runs.settle(id)

    return _with_runs(change_and_settle)


@app.command()
def approve(id: Id) -> None:
    """Say yes, and execute the run until it ends or waits."""
    _show_result(_steer(id, lambda runs: runs.answer(id, True, by=context.person())))


@app.command()
def reject(id: Id) -> None:
    """Say no, and execute the run until it ends or waits."""
    run = _steer(id, lambda runs: runs.answer(id, False, by=context.person()))
    if run.error and run.error["code"] == "not_approved":
        context.notice(f"Run {id} ends here, not approved.")
    else:
        _show_result(run)


@app.command()
def retry(id: Id) -> None:
    """Go on from the node that failed, with the run's own files and what earlier nodes read."""

    async def retry_and_describe(runs: "Runs") -> tuple["Run", dict[str, Any]]:
        await runs.retry(id, by=context.person())
        return await runs.settle(id), await runs.describe(id)

    run, described = _with_runs(retry_and_describe)
    try:
        _show_result(run)
    finally:
        for line in _ways_on(described):
            context.notice(line)


@app.command()
def rerun(id: Id) -> None:
    """Run again with this input, on the live publication and the records as they are now.

    Every node runs again. While nothing is published, the draft is used.
    """

    async def start(project: "Project") -> "Run":
        run = await project.runs.rerun(id, by=context.person())
        context.notice(f"The new run is {run.id}.")
        return await project.runs.settle(run.id)

    published = context.in_project(lambda project: project.publications(), published=True)
    _show_result(context.in_project(start, published=bool(published)))


@app.command()
def cancel(id: Id) -> None:
    """Stop a run. What it has done stays done."""
    run = _with_runs(lambda runs: runs.cancel(id, by=context.person()))
    context.show_json({"run": id, "status": run.status})
