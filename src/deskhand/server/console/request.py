"""One request to the console: who asks, what they sent, and the ways to answer."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, Literal
from urllib.parse import quote, unquote

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from deskhand import limits
from deskhand.accounts import Account
from deskhand.conversations.desk import Counts
from deskhand.errors import DeskhandError, InvalidArguments
from deskhand.http.responses import status_of
from deskhand.project import Project
from deskhand.records import Author, Records
from deskhand.server.console.addresses import HOME
from deskhand.server.console.rendering import render
from deskhand.server.turns import Turns

Audience = Literal["anyone", "staff", "admin"]
View = Callable[["ConsoleRequest"], Awaitable[Response]]

_NOTICE_COOKIE = "deskhand_notice"


class Pages:
    """This collects the views of one part of the console, and who may use each."""

    def __init__(self, audience: Audience) -> None:
        self._audience = audience
        self.views: list[tuple[str, str, Audience, View]] = []

    def get(self, path: str, audience: Audience | None = None) -> Callable[[View], View]:
        return self._adding("GET", path, audience)

    def post(self, path: str, audience: Audience | None = None) -> Callable[[View], View]:
        return self._adding("POST", path, audience)

    def _adding(self, method: str, path: str, audience: Audience | None) -> Callable[[View], View]:
        def add(view: View) -> View:
            self.views.append((method, HOME + path, audience or self._audience, view))
            return view

        return add


def session_cookie(project: Project) -> str:
    """Name the cookie after the project, since browsers share cookies between a host's ports."""
    return f"deskhand_{sha256(project.name.encode()).hexdigest()[:8]}"


@dataclass
class ConsoleRequest:
    http: Request
    project: Project
    turns: Turns
    session: str
    """This is the cookie's secret. Before sign-in it only ties forms to a browser."""
    account: Account | None = None
    form: FormData = field(default_factory=FormData)

    @property
    def csrf_token(self) -> str:
        return sha256(f"csrf:{self.session}".encode()).hexdigest()

    @property
    def person(self) -> str:
        assert self.account
        return self.account.name

    @property
    def is_admin(self) -> bool:
        return self.account is not None and self.account.role == "admin"

    @property
    def records(self) -> Records:
        return self.project.records.acting_as(Author(person=self.person))

    @property
    def client_address(self) -> str:
        return self.http.client.host if self.http.client else ""

    @property
    def sent_a_form(self) -> bool:
        """Say whether the body is a form. Any other is an upload, which its view reads."""
        return "form" in self.http.headers.get("content-type", "")

    @property
    def announces_files(self) -> bool:
        """Say whether the address gives files' sizes, which the view checks before it reads."""
        return "file_bytes" in self.http.query_params

    def asked(self, name: str) -> str:
        """Return a parameter of the path, or else of the query."""
        given = self.http.path_params.get(name) or self.http.query_params.get(name, "")
        if "\0" in given:
            raise InvalidArguments(f"The {name} holds a NUL character. Remove it.")
        return str(given)

    def sent(self, name: str) -> str:
        return next(iter(self.all_sent(name)), "")

    def all_sent(self, name: str) -> list[str]:
        """Return every value of a form's field, with LF for the CRLF that browsers send."""
        texts = [each for each in self.form.getlist(name) if isinstance(each, str)]
        return [text.replace("\r\n", "\n") for text in texts]

    async def show(
        self, template: str, *, error: DeskhandError | None = None, **context: Any
    ) -> Response:
        """Render a whole page. With `error`, it says why what was sent was refused."""
        notice = unquote(self.http.cookies.get(_NOTICE_COOKIE, ""))
        context |= {"error": error, "notice": notice, "approvals": await self._approvals()}
        response = self.fragment(template, desk=vars(await self._desk_counts()), **context)
        response.status_code = status_of(error) if error else 200
        if notice:
            response.delete_cookie(_NOTICE_COOKIE, path=HOME)
        return response

    def fragment(self, template: str, **context: Any) -> Response:
        return HTMLResponse(render(template, request=self, **context))

    def go(self, to: str, notice: str = "") -> Response:
        response = RedirectResponse(to, 303)
        if notice:
            self._set_cookie(response, _NOTICE_COOKIE, quote(notice[:300], safe=""), 60)
        return response

    def keep_session(self, response: Response) -> None:
        name = session_cookie(self.project)
        if self.http.cookies.get(name) != self.session:
            self._set_cookie(response, name, self.session, limits.SESSION_SECONDS)

    def _set_cookie(self, response: Response, name: str, value: str, seconds: int) -> None:
        secure = self.http.url.scheme == "https"
        response.set_cookie(name, value, seconds, path=HOME, secure=secure, httponly=True)

    async def _approvals(self) -> int:
        try:
            return await self.project.runs.count_approvals() if self.account else 0
        except DeskhandError:
            # The page may be the one that tells of the outage.
            return 0

    async def _desk_counts(self) -> Counts:
        try:
            return await self.project.desk.counts(self.person) if self.account else Counts()
        except DeskhandError:
            return Counts()


def whole_number(what: str, text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 19):
        raise InvalidArguments(f"The {what} must be a whole number, not {text!r:.80}.")
    return int(text)
