"""An agent's settings, and the tools that follow from them."""

from typing import Any

from starlette.responses import Response

from deskhand.config.definition import Definition
from deskhand.errors import DeskhandError, InvalidArguments, VersionConflict
from deskhand.models import Models
from deskhand.project.review import warnings_about
from deskhand.server.console.addresses import address
from deskhand.server.console.agent_form import TOOLS, AgentForm
from deskhand.server.console.views.data import collection_counts
from deskhand.server.console.visit import Pages, Visit

pages = Pages("admin")


async def _shown_definition(visit: Visit) -> Definition:
    """The draft, or on a replica the live publication."""
    editor = visit.project.editor
    return editor.definition() if editor.has_folder else await visit.project.definition()


@pages.get("/agents")
async def agents(visit: Visit) -> Response:
    return await _agents_page(visit)


async def _agents_page(visit: Visit, error: DeskhandError | None = None) -> Response:
    agents = (await _shown_definition(visit)).agents
    return await visit.show("agents.html", error=error, agents=agents)


@pages.post("/agents")
async def add(visit: Visit) -> Response:
    try:
        name = visit.project.editor.add_agent(visit.sent("name").strip())
    except InvalidArguments as error:
        return await _agents_page(visit, error)
    return visit.go(address("agents", name), "Agent added to the draft.")


@pages.get("/agents/{agent}")
async def agent(visit: Visit) -> Response:
    return await _agent_page(visit)


async def _agent_page(visit: Visit, **editing: Any) -> Response:
    """`editing` holds what was typed, when that has not been saved."""
    project, name, definition = visit.project, visit.asked("agent"), await _shown_definition(visit)
    settings, has_folder = definition.agent(name), project.editor.has_folder
    stored: dict[str, Any] = {
        "form": AgentForm.of(settings),
        "opened": AgentForm.of(settings),
        "meanwhile": {},
        "version": project.editor.agent_version(name) if has_folder else "",
    }
    return await visit.show(
        "agent.html",
        name=name,
        agent=settings,
        definition=definition,
        unpublished=settings != (await project.definition()).agents.get(name),
        model=Models(project.environment).describe(settings.model or definition.settings.model),
        collections=await collection_counts(visit) if project.environment.datastore_on else {},
        built_in=TOOLS,
        **await _consequences(visit, definition),
        **stored | editing,
    )


async def _consequences(visit: Visit, definition: Definition) -> dict[str, Any]:
    project, name = visit.project, visit.asked("agent")
    file = definition.documents[f"agents/{name}"].file
    warnings = [
        each.message
        for each in warnings_about(definition, project.environment)
        if each.file == file
    ]
    try:
        toolbox = await project.toolbox(
            name, under=definition if project.editor.has_folder else None
        )
    except DeskhandError as error:
        # The form must still open, since it is where a broken MCP server is switched off.
        return {"toolbox": None, "warnings": [*warnings, error.message]}
    return {"toolbox": toolbox, "warnings": warnings}


@pages.post("/agents/{agent}/tools")
async def tools(visit: Visit) -> Response:
    """What the form would give, before it is saved."""
    editor, name = visit.project.editor, visit.asked("agent")
    changes = AgentForm.sent_in(visit).changes_from(editor.definition().agent(name))
    consequences = await _consequences(visit, editor.with_changes(name, changes))
    return visit.fragment("agent_tools.html", **consequences)


@pages.post("/agents/{agent}")
async def save(visit: Visit) -> Response:
    editor, name, form = visit.project.editor, visit.asked("agent"), AgentForm.sent_in(visit)
    settings, version = editor.definition().agent(name), visit.sent("version")
    changes, opened = form.changes_from(settings), AgentForm.opened_in(visit)
    try:
        editor.change_agent(name, changes, if_version=version)
    except VersionConflict as error:
        current = AgentForm.of(settings)
        both, meanwhile = form.over(current, opened), current.differences_from(opened)
        return await _agent_page(visit, error=error, form=both, meanwhile=meanwhile)
    except DeskhandError as error:
        return await _agent_page(visit, error=error, form=form, opened=opened, version=version)
    return visit.go(address("agents", name), "Saved to the draft." if changes else "No changes.")
