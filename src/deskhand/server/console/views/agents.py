"""An agent's settings, and the tools that follow from them."""

from typing import Any

from starlette.responses import Response

from deskhand.config.definition import Definition
from deskhand.errors import DeskhandError, InvalidArguments, VersionConflict
from deskhand.models import Models
from deskhand.project.review import warnings_about
from deskhand.server.console.addresses import address
from deskhand.server.console.agent_form import TOOLS, AgentForm
from deskhand.server.console.error_texts import error_text
from deskhand.server.console.language import _
from deskhand.server.console.request import ConsoleRequest, Pages
from deskhand.server.console.views.data import collection_counts

pages = Pages("admin")


async def shown_definition(request: ConsoleRequest) -> Definition:
    """Return the draft, or on a replica the live publication."""
    editor = request.project.editor
    return editor.definition() if editor.has_folder else await request.project.definition()


@pages.get("/agents")
async def agents(request: ConsoleRequest) -> Response:
    return await _agents_page(request)


async def _agents_page(request: ConsoleRequest, error: DeskhandError | None = None) -> Response:
    agents = (await shown_definition(request)).agents
    return await request.show("agents.html", error=error, agents=agents)


@pages.post("/agents")
async def add(request: ConsoleRequest) -> Response:
    try:
        name = request.project.editor.add_agent(request.sent("name").strip())
    except InvalidArguments as error:
        return await _agents_page(request, error)
    return request.go(address("agents", name), _("Agent added to the draft."))


@pages.get("/agents/{agent}")
async def agent(request: ConsoleRequest) -> Response:
    return await _agent_page(request)


async def _agent_page(request: ConsoleRequest, **editing: Any) -> Response:
    """`editing` holds what was typed, when that has not been saved."""
    project, name, definition = (
        request.project,
        request.asked("agent"),
        await shown_definition(request),
    )
    settings, has_folder = definition.agent(name), project.editor.has_folder
    stored: dict[str, Any] = {
        "form": AgentForm.of(settings),
        "opened": AgentForm.of(settings),
        "meanwhile": {},
        "version": project.editor.agent_version(name) if has_folder else "",
    }
    return await request.show(
        "agent.html",
        name=name,
        agent=settings,
        definition=definition,
        unpublished=settings != (await project.definition()).agents.get(name),
        model=Models(project.environment).describe(settings.model or definition.settings.model),
        collections=await collection_counts(request) if project.environment.datastore_on else {},
        built_in=TOOLS,
        **await _consequences(request, definition),
        **stored | editing,
    )


async def _consequences(request: ConsoleRequest, definition: Definition) -> dict[str, Any]:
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
    changes = AgentForm.from_request(request).changes_from(editor.definition().agent(name))
    consequences = await _consequences(request, editor.with_changes(name, changes))
    return request.fragment("agent_tools.html", **consequences)


@pages.post("/agents/{agent}")
async def save(request: ConsoleRequest) -> Response:
    editor, name, form = (
        request.project.editor,
        request.asked("agent"),
        AgentForm.from_request(request),
    )
    settings, version = editor.definition().agent(name), request.sent("version")
    changes, opened = form.changes_from(settings), AgentForm.as_opened(request)
    try:
        editor.change_agent(name, changes, if_version=version)
    except VersionConflict as error:
        current = AgentForm.of(settings)
        both, meanwhile = form.merged_into(current, opened), current.differences_from(opened)
        return await _agent_page(request, error=error, form=both, meanwhile=meanwhile)
    except DeskhandError as error:
        return await _agent_page(request, error=error, form=form, opened=opened, version=version)
    return request.go(
        address("agents", name), _("Saved to the draft.") if changes else _("No changes.")
    )
