"""A collection's rules and its declared fields."""

from typing import Any

from starlette.responses import Response

from deskhand.errors import DeskhandError
from deskhand.records.names import collection_name
from deskhand.server.console import rules_form
from deskhand.server.console.addresses import address
from deskhand.server.console.columns import commonest_fields
from deskhand.server.console.conflicts import SettingsEdit
from deskhand.server.console.language import _
from deskhand.server.console.request import ConsoleRequest, Pages
from deskhand.server.console.views.data import collection_counts

pages = Pages("admin")


@pages.get("/data/{collection}/rules")
async def rules(request: ConsoleRequest) -> Response:
    """The address may name a field to `declare`, and its `type`."""
    settings = await request.project.editor.data_in_force()
    opened = rules_form.entries_of(settings.rules(collection_name(request.asked("collection"))))
    name = request.asked("declare")
    offered = {rules_form.FIELD + name: request.asked("type")} if name else {}
    return await _rules_page(request, form=opened | offered, opened=opened, meanwhile={})


async def _rules_page(request: ConsoleRequest, **editing: Any) -> Response:
    collection = collection_name(request.asked("collection"))
    return await request.show(
        "rules.html",
        collection=collection,
        collections=await collection_counts(request),
        settings=await request.records.settings(),
        columns=commonest_fields((await request.records.query(collection)).records, 100),
        declared=rules_form.declared_in(editing["form"]),
        types={kind: _(label) for kind, label in rules_form.FIELD_TYPES.items()},
        **editing,
    )


@pages.post("/data/{collection}/rules")
async def save(request: ConsoleRequest) -> Response:
    collection = collection_name(request.asked("collection"))
    settings = await request.project.editor.data_in_force()
    current = rules_form.entries_of(settings.rules(collection))
    edit = SettingsEdit.of(request, rules_form.sent_entries(request), current)
    try:
        rules_form.check_fields(request)
        changes = rules_form.as_rules(edit.changes())
        await request.project.editor.change_rules(collection, changes, if_in_force=settings)
    except DeskhandError as error:
        return await _rules_page(request, error=error, **edit.shown_again())
    return request.go(address("data", collection), _("Settings saved. They are in force now."))
