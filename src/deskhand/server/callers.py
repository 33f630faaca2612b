"""Who made a request that was let in, and what they may name and be told."""

from fastapi import Request

from deskhand.accounts.tokens import Role, Token
from deskhand.errors import (
    DeskhandError,
    Forbidden,
    InvalidProject,
    ModelUnavailable,
    Recorded,
    StorageUnavailable,
)

ADMIN: tuple[Role, ...] = ("admin",)
STAFF: tuple[Role, ...] = ("admin", "manager")
EVERYONE: tuple[Role, ...] = ("admin", "manager", "chat")


def token_of(request: Request) -> Token:
    token: Token = request.scope["token"]
    return token


def is_from_staff(request: Request) -> bool:
    token: Token | None = request.scope.get("token")
    return token is not None and token.role in STAFF and not token.customer


def told_to(request: Request, error: DeskhandError) -> DeskhandError:
    """Hide from non-staff a cause that may name a setting, the database or the model's address."""
    private = (InvalidProject.code, ModelUnavailable.code, StorageUnavailable.code)
    if error.code not in private or is_from_staff(request):
        return error
    cause = "The fault is on the server's side, and its log says what it is. Try again later."
    return Recorded({"code": error.code, "message": cause})


def person_of(request: Request) -> str:
    """Return the caller, as history names it."""
    token = token_of(request)
    return token.name or f"token {token.id}"


def customer_for(request: Request, named: str | None) -> str | None:
    bound = token_of(request).customer
    if bound and named not in (None, bound):
        raise Forbidden("This token is bound to another customer. Leave the customer out.")
    return bound or named
