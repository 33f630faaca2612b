"""All that is held on one customer, and its erasure."""

from starlette.responses import Response

from deskhand.errors import InvalidArguments, NotFound
from deskhand.ids import checked_id
from deskhand.records import Author
from deskhand.server.console.addresses import address
from deskhand.server.console.language import _, ngettext
from deskhand.server.console.request import ConsoleRequest, Pages, whole_number
from deskhand.server.console.views.conversations import listed

pages = Pages("staff")


@pages.get("/customer")
async def customer(request: ConsoleRequest) -> Response:
    id = checked_id("customer", request.asked("id"))
    held = await request.project.customers.data(id)
    return await request.show("customer.html", customer=id, held=held, **await listed(request, id))


@pages.post("/customer/forget")
async def forget(request: ConsoleRequest) -> Response:
    id, agent = (
        checked_id("customer", request.asked("id")),
        checked_id("agent", request.sent("agent")),
    )
    await request.project.memory.forget(agent, id, whole_number("fact", request.sent("fact")))
    return request.go(address("customer", id=id), _("Fact forgotten."))


@pages.post("/customer/erase")
async def erase(request: ConsoleRequest) -> Response:
    id = request.asked("id")
    if request.sent("confirm").strip() != id.strip():
        raise InvalidArguments("What you typed is not this customer's id, so nothing was erased.")
    if (await request.project.customers.data(id)).is_empty:
        raise NotFound(f"The customer {id!r} is unknown, so nothing was erased. Check the id.")
    erased = await request.project.erase_customer(id, by=Author(person=request.person))
    notice = _(
        "Erased {runs}, {records}, {conversations}, {facts}.",
        runs=ngettext("{count} run", "{count} runs", erased["runs"]),
        records=ngettext("{count} record", "{count} records", erased["records"]),
        conversations=ngettext(
            "{count} conversation", "{count} conversations", erased["conversations"]
        ),
        facts=ngettext("{count} fact", "{count} facts", erased["facts"]),
    )
    return request.go(address("conversations"), notice)
