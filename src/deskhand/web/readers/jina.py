"""Reads a page through Jina Reader, which runs its scripts."""

import asyncio
import json
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import unquote

import httpx2

from deskhand import limits
from deskhand.config.environment import Environment
from deskhand.documents.conversion import ParsedDocument, clean
from deskhand.documents.workers import run_on_text
from deskhand.errors import DeskhandError, InvalidUrl
from deskhand.web import failures
from deskhand.web.address import Address, ip_of, parse_address
from deskhand.web.client import ROBOT_NAME, read_body, tls_context
from deskhand.web.guard import Guard, Hop, is_within
from deskhand.web.readers import walls
from deskhand.web.readers.reader import FetchedPage
from deskhand.web.readers.robots import Robots
from deskhand.web.slots import FetchPermit

log = logging.getLogger(__name__)

_DEFAULT_URL = "https://r.jina.ai"
_ROBOTS_SECONDS = 5
_CONNECT_SECONDS = 5
_REST_SECONDS = 60
_REFUSED_REST_SECONDS = 600
_LONGEST_REST_SECONDS = 3600
# With a longer one, Jina waits for the page's network to fall idle.
_LONGEST_TIMEOUT_SECONDS = 19
# Silence about one site is that site's fault. Silence about this many is Jina's.
_SILENT_SITES = 3
# Errors with status 403 or 503 that are about one site, and not about the service.
_SITE_FAULTS = (
    *("OperationNotAllowedError", "AbuseAlleviationError"),
    *("ServiceBadAttemptError", "ServiceBadApproachError"),
)

_INTRANET = (
    *("local", "localhost", "localdomain", "internal", "intranet", "intra", "private"),
    *("lan", "home", "corp", "arpa", "svc", "consul", "onion", "ts.net"),
)
_PARAMETER = re.compile(r"[?&;#]([^=?&;#]*)(?:=([^?&;#]*))?")
_SECRET_NAME = re.compile(
    r"token|secret|passw|signature|credential|session|sess_?id|(?:api|access|auth|private)key"
    r"|(?<![a-z])(?:key|sig|sid|auth|authorization|code|pass|pwd|otp|jwt|hmac|hash|nonce|ticket)"
    r"(?![a-z])"
)
_RANDOM_RUN = re.compile(r"(?=[A-Za-z]*[0-9])[A-Za-z0-9]{24}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-")
_JWT = re.compile(r"eyJ[\w-]{8,}\.[\w-]{8,}")


def is_private(address: Address, guard: Guard) -> bool:
    """Return whether the address must not be shown to an outside service."""
    host = address.host
    if address.userinfo or ip_of(host) or guard.lists(host):
        return True
    if "." not in host or is_within(host, _INTRANET):
        return True
    rest = unquote(address.target + address.view)
    return bool(_JWT.search(rest)) or any(
        _SECRET_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())
        or _RANDOM_RUN.search(value or name)
        for name, value in _PARAMETER.findall(rest)
    )


class JinaReader:
    def __init__(
        self, guard: Guard, environment: Environment, clock: Callable[[], float], time_share: float
    ) -> None:
        """`time_share` is how much of a fetch's time this reader may take."""
        self._guard = guard
        self._url = environment.get("JINA_READER_URL", _DEFAULT_URL).rstrip("/") + "/"
        self._key = environment.get("JINA_API_KEY")
        self._clock = clock
        self._time_share = time_share
        self._rests_until = 0.0
        self._rest_cause = ""
        self._answers = 0
        self._silent_about: set[str] = set()

    async def read(
        self, address: Address, permit: FetchPermit, robots: Robots | None, links: list[str] | None
    ) -> FetchedPage:
        if is_private(address, self._guard):
            raise failures.ReaderFailed(
                "This address looks private, so it is not sent to Jina Reader. "
                "The operator can add direct to web.readers."
            )
        if self._clock() < self._rests_until:
            raise _failed(self._rest_cause)
        # On a server that can reach only Jina, its less exact check is the only one there is.
        jina_checks = robots is not None and not await _could_check(robots, address)
        response, body = await self._ask(
            address, permit, with_links=links is not None, check_robots=jina_checks
        )
        answer = await asyncio.to_thread(_parsed, body)
        page = answer.get("data")
        if response.status_code != 200 or not isinstance(page, dict):
            raise self._refusal(address, response, answer)
        final = address
        with suppress(InvalidUrl):
            final = parse_address(_text(page, "url"))
        self._guard.check(final)
        if robots and not jina_checks and final != address:
            await robots.check(final)
        if links is not None:
            links += _links(page.get("links"))
        document = await _document(final, page)
        return FetchedPage(final, document.title, document.text, (Hop(final.host, final.port),))

    async def _ask(
        self, address: Address, permit: FetchPermit, *, with_links: bool, check_robots: bool
    ) -> tuple[httpx2.Response, bytes]:
        seconds, answers_before = limits.FETCH_SECONDS * self._time_share, self._answers
        headers = {
            "Accept": "application/json",
            # Jina allows this long for each of three stages, so a slow site can still outlast us.
            "X-Timeout": str(min(max(int(seconds * 0.8), 1), _LONGEST_TIMEOUT_SECONDS)),
            # We keep our own cache, and Jina's ignores letter case.
            "DNT": "1",
            "X-No-Cache": "true",
            # Report where the redirects ended, so that the domain lists hold there too.
            "X-Base": "final",
            "X-Retain-Images": "alt",
        }
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        if check_robots:
            headers["X-Robots-Txt"] = ROBOT_NAME
        if with_links:
            headers["X-With-Links-Summary"] = "all"
        timeout = httpx2.Timeout(None, connect=_CONNECT_SECONDS)
        tls = await asyncio.to_thread(tls_context)
        try:
            # In the path of a GET, the address would be percent-decoded once too often.
            async with (
                asyncio.timeout(seconds),
                httpx2.AsyncClient(verify=tls, timeout=timeout, headers=headers) as client,
                client.stream("POST", self._url, json={"url": str(address)}) as response,
            ):
                body = await read_body(response, limits.FETCH_BYTES, permit)
        except TimeoutError:
            # A large page may have spent its time waiting for a slot, which is not Jina's fault.
            if not permit.has_large_body and self._answers == answers_before:
                self._silent_about.add(address.host)
            if len(self._silent_about) >= _SILENT_SITES:
                self._silent_about.clear()
                self._rest("did not answer in time", _REST_SECONDS)
            raise failures.too_slow(address) from None
        except (httpx2.HTTPError, httpx2.InvalidURL, ImportError, OSError, ValueError) as error:
            # Only the kind of error is named, since its text may quote the key.
            raise self._rest(f"is unreachable ({type(error).__name__})", _REST_SECONDS) from None
        self._answers += 1
        self._silent_about.clear()
        if len(body) > limits.FETCH_BYTES:
            raise failures.too_large(address)
        return response, body

    def _refusal(
        self, address: Address, response: httpx2.Response, answer: dict[str, Any]
    ) -> DeskhandError:
        status, name = response.status_code, _text(answer, "name")
        if status == 200 and isinstance(answer.get("code"), int):
            status = answer["code"]
        cause = f"answered HTTP {status} {name:.60}".rstrip()
        if name == "ResourcePolicyDenyError":
            return failures.robots_denied(address)
        if status == 413:
            return failures.too_large(address)
        if status == 429:
            return self._rest(cause, self._retry_after(response, answer))
        if status in (401, 402):
            return self._rest(f"{cause}; check JINA_API_KEY", _REFUSED_REST_SECONDS)
        # An answer with no error name did not come from Jina, but from something in its place.
        if not name and status not in (400, 409, 422, 451):
            return self._rest(f"{cause} with no page", _REST_SECONDS)
        if (status == 403 or status >= 500) and name not in _SITE_FAULTS:
            return self._rest(cause, _REST_SECONDS)
        return _failed(cause)

    def _retry_after(self, response: httpx2.Response, answer: dict[str, Any]) -> float:
        given = response.headers.get("retry-after") or str(answer.get("retryAfter"))
        if re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", given):
            return float(given)
        try:
            return parsedate_to_datetime(given).timestamp() - self._clock()
        except (ValueError, OverflowError):
            return _REST_SECONDS

    def _rest(self, cause: str, seconds: float) -> DeskhandError:
        seconds = min(max(seconds, 1), _LONGEST_REST_SECONDS)
        self._rests_until, self._rest_cause = self._clock() + seconds, cause
        log.info("Jina Reader %s. It is rested for %d s.", cause, seconds)
        return _failed(cause)


def _failed(cause: str) -> DeskhandError:
    return failures.ReaderFailed(f"Jina Reader {cause}. Try again later.")


def _parsed(body: bytes) -> dict[str, Any]:
    try:
        answer = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    return answer if isinstance(answer, dict) else {}


def _text(fields: dict[str, Any], name: str) -> str:
    value = fields.get(name)
    return value if isinstance(value, str) else ""


async def _could_check(robots: Robots, address: Address) -> bool:
    """Raise if robots.txt forbids the address. Return False if it cannot be reached from here."""
    try:
        async with asyncio.timeout(_ROBOTS_SECONDS):
            await robots.check(address)
    except (failures.NoAnswer, TimeoutError):
        return False
    return True


def _links(listed: object) -> list[str]:
    """Jina lists them as pairs of a label and an address, or as a map from one to the other."""
    pairs = [list(pair) for pair in listed.items()] if isinstance(listed, dict) else listed
    if not isinstance(pairs, list):
        return []
    return [str(pair[-1]) for pair in pairs[: limits.SEEN_LINKS] if isinstance(pair, list) and pair]


def _cleaned(text: str, title: str) -> ParsedDocument:
    return ParsedDocument(*clean(title, text), is_html=True, has_scripts=True)


async def _document(address: Address, page: dict[str, Any]) -> ParsedDocument:
    warning = _text(page, "warning")
    if failed := re.search(r"Target URL returned error ([0-9]{3})", warning):
        raise failures.of_status(address, int(failed[1]))
    document = await run_on_text(_cleaned, _text(page, "content"), _text(page, "title"))
    # This warning is also given for a good short page that has a form with a CAPTCHA.
    if "requiring CAPTCHA" in warning and walls.may_be_challenge(document):
        raise failures.challenged(address, 200)
    walls.check(address, document, 200)
    return document
