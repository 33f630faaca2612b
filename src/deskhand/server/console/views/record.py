"""One record: making it, editing it, deleting it, and its history."""

from typing import Any

from starlette.responses import Response

from deskhand.errors import DeskhandError, NotFound, VersionConflict
from deskhand.records.results import expiry
from deskhand.server.console import record_history, typed_input
from deskhand.server.console.addresses import address
from deskhand.server.console.columns import commonest_fields
from deskhand.server.console.conflicts import changed_fields, combined
from deskhand.server.console.fields import FieldRow, Fields
from deskhand.server.console.language import _
from deskhand.server.console.request import ConsoleRequest, Pages, whole_number
from deskhand.server.console.views.data import collection_counts

pages = Pages("staff")


@pages.get("/new-record")
async def new_record_form(request: ConsoleRequest) -> Response:
    """Offer the fields that the collection's records have."""
    collection = request.asked("collection")
    others = (await request.records.query(collection, limit=10)).records if collection else []
    values = {
        k: v for each in others if isinstance(each.value, dict) for k, v in each.value.items()
    }
    rows = [
        FieldRow(name, FieldRow.of(name, values[name]).kind) for name in commonest_fields(others)
    ]
    return await _new_record_page(request, collection, Fields(rows or [FieldRow("")]))


async def _new_record_page(
    request: ConsoleRequest, collection: str, fields: Fields, error: DeskhandError | None = None
) -> Response:
    return await request.show(
        "new_record.html",
        error=error,
        collection=collection,
        collections=await collection_counts(request),
        ttl=(await request.records.settings()).ttl(collection) if collection else None,
        fields=fields,
    )


async def _expiry_and_customer(request: ConsoleRequest) -> dict[str, Any]:
    return {
        "ttl": typed_input.ttl(request.sent("ttl"), await request.records.settings()),
        "customer": request.sent("customer").strip() or None,
    }


@pages.post("/new-record")
async def create(request: ConsoleRequest) -> Response:
    collection, fields = request.sent("collection").strip(), Fields.from_request(request)
    try:
        if request.sent("switch"):
            return await _new_record_page(request, collection, fields.switched(skip_empty=True))
        made = await request.records.set(
            *(collection, request.sent("key"), fields.value(skip_empty=True)),
            if_version=0,
            **await _expiry_and_customer(request),
        )
    except VersionConflict:
        taken = VersionConflict(f"{collection} has a record with this key already. Choose another.")
        return await _new_record_page(request, collection, fields, taken)
    except DeskhandError as error:
        return await _new_record_page(request, collection, fields, error)
    return request.go(
        address("data", made.collection, "record", key=made.key), _("Record created.")
    )


@pages.get("/data/{collection}/record")
async def record(request: ConsoleRequest) -> Response:
    return await _record_page(request)


async def _record_page(request: ConsoleRequest, **editing: Any) -> Response:
    """`editing` holds what was typed, when that has not been saved."""
    collection, key = request.asked("collection"), request.asked("key")
    found = await request.records.get(collection, key)
    history = await request.records.history(collection, key)
    if not (found or history or editing):
        raise NotFound(f"There is no record {key!r} in {collection}. It may have expired.")
    stored: dict[str, Any] = {
        "fields": found and Fields.of(found.value),
        "version": found.version if found else 0,
        "meanwhile": {},
    }
    return await request.show(
        "record.html",
        collection=collection,
        key=found.key if found else key,
        record=found,
        rules=(await request.records.settings()).rules(collection),
        history=list(record_history.entries(history)),
        **stored | editing,
    )


@pages.post("/data/{collection}/record")
async def save(request: ConsoleRequest) -> Response:
    collection, key, fields = (
        request.asked("collection"),
        request.asked("key"),
        Fields.from_request(request),
    )
    version = whole_number("version", request.sent("version"))
    try:
        if request.sent("switch"):
            return await _record_page(request, fields=fields.switched(), version=version)
        value, beside = fields.value(), await _expiry_and_customer(request)
        await request.records.edit(collection, key, value, if_version=version, **beside)
    except VersionConflict:
        return await _conflict(request, fields, version)
    except DeskhandError as error:
        return await _record_page(request, error=error, fields=fields, version=version)
    return request.go(address("data", collection, "record", key=key), _("Record saved."))


async def _conflict(request: ConsoleRequest, fields: Fields, version: int) -> Response:
    """Show both changes before saving, since the other one may make this one wrong."""
    collection, key = request.asked("collection"), request.asked("key")
    current = await request.records.get(collection, key)
    if current is None:
        gone = (
            "This record was deleted or expired while you were editing. "
            "Save again to make it anew, as no customer's."
        )
        return await _record_page(request, error=VersionConflict(gone), fields=fields, version=0)
    history = await request.records.history(collection, key)
    then = next((change for change in history if change.version == version), None)
    opened = then and then.value
    mine = fields.value()
    both = combined(opened, mine, current.value)
    if isinstance(opened, dict) and isinstance(mine, dict) and isinstance(current.value, dict):
        advice = "The form now holds your changes on top of the latest version."
    else:
        # Its history is too short to tell whose change is which, or it has no fields.
        opened, advice = mine, "The form holds your version, which would replace what is shown."
    if isinstance(opened, dict) and isinstance(current.value, dict):
        changed = changed_fields(opened, current.value)
        meanwhile = {name: current.value.get(name, _("(removed)")) for name in changed}
    else:
        meanwhile = {_("Value"): current.value}
    if then and then.customer != current.customer:
        meanwhile[_("Customer")] = current.customer or _("(removed)")
    if then and then.expires is not None and expiry(then.expires) != current.expires_at:
        ends = current.expires_at
        meanwhile[_("Expires")] = f"{ends:%Y-%m-%d %H:%M} UTC" if ends else _("Never")
    error = VersionConflict(
        f"This record changed while you were editing, so nothing was saved. {advice} "
        "Check it, then save again."
    )
    return await _record_page(
        request,
        error=error,
        fields=Fields.of(both, as_json=fields.whole is not None),
        version=current.version,
        meanwhile=meanwhile,
    )


@pages.post("/data/{collection}/record/delete")
async def delete(request: ConsoleRequest) -> Response:
    collection, key = request.asked("collection"), request.asked("key")
    try:
        version = whole_number("version", request.sent("version"))
        await request.records.delete(collection, key, if_version=version)
    except VersionConflict:
        if await request.records.get(collection, key):
            changed = "This record changed after you opened it, so it was not deleted. Look again."
            return await _record_page(request, error=VersionConflict(changed))
    return request.go(address("data", collection), _("Deleted {key}.", key=key))
