"""The API by which a shop links a messenger's user to one of its customers."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from fastapi import APIRouter
from pydantic import BaseModel

from deskhand.channels.links import Links, make_code
from deskhand.errors import InvalidArguments
from deskhand.http.bodies import Body


class LinkWanted(Body):
    customer: str


class Link(BaseModel):
    url: str
    code: str
    expires_at: datetime


def add_link_routes(
    routes: APIRouter,
    channel: str,
    links: Links,
    url_of: Callable[[str], Awaitable[str]],
    foreign_prefixes: tuple[str, ...],
) -> None:
    @routes.post(f"/{channel}/links", status_code=201, name=f"create_{channel}_link")
    async def create(body: LinkWanted) -> Link:
        """The first user to send this link's code becomes this customer."""
        if body.customer.startswith(foreign_prefixes):
            raise InvalidArguments(
                f"Other channels give out the ids that begin {' or '.join(foreign_prefixes)} "
                "Link the user to one of your own customers."
            )
        # The address comes first, so that a channel that is off or away stores no code.
        url = await url_of(code := make_code())
        _, expires_at = await links.new_code(body.customer, code)
        return Link(url=url, code=code, expires_at=datetime.fromtimestamp(expires_at, UTC))

    @routes.delete(f"/{channel}/links", name=f"remove_{channel}_links")
    async def remove(customer: str) -> dict[str, int]:
        """Unlink a customer's users of this channel, and void their unused links."""
        return {"removed": await links.remove(customer)}
