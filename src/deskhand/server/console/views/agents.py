"""An agent's settings, and the tools that follow from them."""

from typing import Any

from starlette.responses import Response

from deskhand.config.definition import Definition
from deskhand.errors import (
    DeskhandError,
    InvalidArguments,
    InvalidProject,
    NotDefined,
    VersionConflict,
    suggestion,
)
from deskhand.models import Models
from deskhand.project.checks.warnings import warnings_about
from deskhand.project.draft_check import DraftCheck
from deskhand.project.references import name_of
from deskhand.server.console.addresses import address, file_address
from deskhand.server.console.agent_form import TOOLS, AgentForm
from deskhand.server.console.error_texts import error_text
from deskhand.server.console.language import _
from deskhand.server.console.request import ConsoleRequest, Pages
from deskhand.server.console.views.data import collection_counts
from deskhand.server.console.views.sandbox import panel_context

pages = Pages("admin")


async def _shown(request: ConsoleRequest) -> DraftCheck:
    """Return the draft, whatever its mistakes, or on a replica the live publication."""
    if request.project.editor.has_folder:
        return request.project.draft_files.check()
    return DraftCheck.of(await request.project.definition())


@pages.get("/agents")
async def agents(request: ConsoleRequest) -> Response:
    return await _agents_page(request)


async def _agents_page(request: ConsoleRequest, error: DeskhandError | None = None) -> Response:
    shown = await _shown(request)
    return await request.show(
        "agents.html", error=error, agents=shown.agents, mistakes=shown.project_mistakes
    )


@pages.post("/agents")
async def add(request: ConsoleRequest) -> Response:
    try:
        name = name_of(request.project.draft_files.add("agents", request.sent("name").strip()))
    except InvalidArguments as error:
        return await _agents_page(request, error)
    return request.go(address("agents", name), _("Agent added to the draft."))


@pages.get("/agents/{agent}")
async def agent(request: ConsoleRequest) -> Response:
    shown, name = await _shown(request), request.asked("agent")
    if name not in shown.names["agents"]:
        raise NotDefined(f"There is no agent {name!r}. {suggestion(name, shown.agents)}")
    if name not in shown.agents:
        return request.go(file_address(shown.names["agents"][name]))
    form = AgentForm.of(shown.agents[name])
    return await _agent_page(request, shown, form=form, opened=form, version=_version(request))


def _version(request: ConsoleRequest) -> str:
    editor = request.project.editor
    return editor.agent_version(request.asked("agent")) if editor.has_folder else ""


async def _agent_page(request: ConsoleRequest, shown: DraftCheck, **editing: Any) -> Response:
    """`editing` holds the form. The agent's file may have broken or gone since it was opened."""
    project, name, live = (
        request.project,
        request.asked("agent"),
        await request.project.definition(),
    )
    settings, of_project = shown.agents.get(name), shown.settings or live.settings
    model = settings and settings.model
    return await request.show(
        "agent.html",
        name=name,
        file=shown.names["agents"].get(name),
        has_model_name=isinstance(model, str | None),
        offered={
            "knowledge": list(of_project.knowledge),
            "mcp": list(of_project.mcp_servers),
            **{kind: list(shown.names[kind]) for kind in ("functions", "processes")},
        },
        mistakes=shown.project_mistakes,
        unpublished=settings != live.agents.get(name),
        model=Models(project.environment).describe(model or of_project.model),
        collections=await collection_counts(request) if project.environment.datastore_on else {},
        built_in=TOOLS,
        sandbox=await panel_context(request, f"agents/{name}"),
        **await _consequences(request, shown.definition if settings else None),
        **editing,
    )


async def _consequences(request: ConsoleRequest, definition: Definition | None) -> dict[str, Any]:
    if definition is None:
        return {"toolbox": None, "warnings": [_("They are listed once the draft has no mistakes.")]}
    project, name = request.project, request.asked("agent")
    file = definition.documents[f"agents/{name}"].file
    warnings = [
        each.message
        for each in warnings_about(definition, project.environment, project.editor.folder)
        if each.file == file
    ]
    try:
        toolbox = await project.toolbox(
            name, under=definition if project.editor.has_folder else None
        )
    except DeskhandError as error:
        # The form must still open, since it is where a broken MCP server is switched off.
        return {"toolbox": None, "warnings": [*warnings, error_text(error)]}
    return {"toolbox": toolbox, "warnings": warnings}


@pages.post("/agents/{agent}/tools")
async def tools(request: ConsoleRequest) -> Response:
    """Show the tools that the form would give, before it is saved."""
    editor, name = request.project.editor, request.asked("agent")
    if (definition := (await _shown(request)).definition) is None:
        return request.fragment("agent_tools.html", **await _consequences(request, None))
    settings = definition.agent(name)
    changes = AgentForm.from_request(request, settings).changes_from(settings)
    consequences = await _consequences(request, editor.with_changes(name, changes))
    return request.fragment("agent_tools.html", **consequences)


@pages.post("/agents/{agent}")
async def save(request: ConsoleRequest) -> Response:
    name, shown = request.asked("agent"), request.project.draft_files.check()
    settings = shown.agents.get(name)
    form, opened = AgentForm.from_request(request, settings), AgentForm.as_opened(request)
    typed: dict[str, Any] = {"form": form, "opened": opened, "version": request.sent("version")}
    if settings is None:
        gone = InvalidProject(
            "The agent's file was broken or removed after you opened it, so nothing was saved. "
            "Mend it on another tab, then save again here."
        )
        return await _agent_page(request, shown, error=gone, **typed)
    changes = form.changes_from(settings)
    try:
        request.project.editor.change_agent(name, changes, if_version=typed["version"])
    except VersionConflict as error:
        current = AgentForm.of(settings)
        return await _agent_page(
            *(request, shown),
            error=error,
            form=form.merged_into(current, opened),
            opened=current,
            meanwhile=current.differences_from(opened),
            version=_version(request),
        )
    except DeskhandError as error:
        return await _agent_page(request, shown, error=error, **typed)
    return request.go(
        address("agents", name), _("Saved to the draft.") if changes else _("No changes.")
    )
