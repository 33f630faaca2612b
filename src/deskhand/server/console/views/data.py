"""The Data page: the collections, the quota and the settings."""

from typing import Any

from starlette.responses import Response

from deskhand.config.data import DataSettings
from deskhand.config.units import format_duration
from deskhand.errors import DeskhandError
from deskhand.server.console.addresses import address
from deskhand.server.console.conflicts import SettingsEdit
from deskhand.server.console.language import _
from deskhand.server.console.request import ConsoleRequest, Pages

pages = Pages("staff")

_WARN_AT_PERCENT = 80


async def collection_counts(request: ConsoleRequest) -> dict[str, int]:
    """Count each collection, including empty ones that the settings or an agent name."""
    named = set((await request.records.settings()).collections)
    for agent in (await request.project.definition()).agents.values():
        named.update(agent.data.readable if agent.data else [])
    return dict(sorted((dict.fromkeys(named, 0) | await request.records.collections()).items()))


async def state_of_store(request: ConsoleRequest) -> dict[str, Any]:
    settings, usage = await request.records.settings(), await request.records.usage()
    shares = [(usage.records, settings.quota.records), (usage.bytes, settings.quota.size)]
    percent = max(100 * used // most if most else 100 for used, most in shares)
    return {"settings": settings, "usage": usage, "percent": percent, "warn_at": _WARN_AT_PERCENT}


def _entries(settings: DataSettings) -> dict[str, Any]:
    return {"saving": settings.saving, "default_ttl": format_duration(settings.default_ttl)}


async def _overview(request: ConsoleRequest, **editing: Any) -> Response:
    state, counts = await state_of_store(request), await collection_counts(request)
    # Whoever misses a collection's last record must still find who deleted it.
    counts |= {
        name: 0 for name in await request.records.emptied_collections() if name not in counts
    }
    entries = _entries(state["settings"])
    stored: dict[str, Any] = {"form": entries, "opened": entries, "meanwhile": {}}
    return await request.show("data.html", counts=counts, **state | stored | editing)


@pages.get("/data")
async def overview(request: ConsoleRequest) -> Response:
    if not request.project.environment.datastore_on:
        return await request.show("data_off.html")
    return await _overview(request)


@pages.post("/data", "admin")
async def change_settings(request: ConsoleRequest) -> Response:
    settings = await request.project.editor.data_in_force()
    sent = {
        "saving": bool(request.sent("saving")),
        "default_ttl": request.sent("default_ttl").strip(),
    }
    if sent["saving"] and request.sent("saving_was_on"):
        # This is how a tab that was opened before an upgrade says that the switch is untouched.
        sent["saving"] = settings.saving
    edit = SettingsEdit.of(request, sent, _entries(settings))
    try:
        await request.project.editor.change_data(**edit.changes(), if_in_force=settings)
    except DeskhandError as error:
        return await _overview(request, error=error, **edit.shown_again())
    return request.go(address("data"), _("Settings saved. They are in force now."))
