"""Parses web addresses as a browser does."""

import ipaddress
import re
from dataclasses import dataclass, replace
from hashlib import sha256
from urllib.parse import unquote_to_bytes

import ada_url

from deskhand import limits
from deskhand.errors import InvalidUrl

# "shop.example:8080/a" has a port, not a scheme.
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?![0-9]+(?:[/?#]|$))", re.IGNORECASE)
_ESCAPE = re.compile(r"%[0-9a-f]{2}", re.IGNORECASE)
_DEFAULT_PORTS = {"http": 80, "https": 443}

IpAddress = ipaddress.IPv4Address | ipaddress.IPv6Address


@dataclass(frozen=True, repr=False)
class Address:
    scheme: str
    userinfo: str
    authority: str
    """This is the host, and the port unless it is the scheme's own."""
    host: str
    """The host is in lower-case ASCII, with no final dot. An IPv6 address keeps its brackets."""
    port: int
    target: str
    """The target is the path and the query."""
    view: str
    """Scripts choose what to show by a fragment such as `#/cart`. Other fragments are dropped."""

    def __str__(self) -> str:
        """Leave out credentials, so that the address may stand in a message."""
        return f"{self.origin}{self.target}{self.view}"

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.authority}"

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def credentials(self) -> bytes:
        """Return `user:password`, as Basic authentication sends it."""
        return unquote_to_bytes(self.userinfo)

    @property
    def identity(self) -> str:
        """Return all but the scheme, spelled one way."""
        rest = _ESCAPE.sub(lambda escape: escape[0].upper(), self.target + self.view)
        return f"{self.userinfo}@{self.authority}{rest}"

    @property
    def key(self) -> str:
        """Return its name in the cache. That is a hash, since an address may be long or hold a
        secret."""
        return sha256(f"{self.scheme}:{self.identity}".encode()).hexdigest()

    def join(self, reference: str) -> "Address":
        """Resolve a link or a redirect on this page. Credentials stay within their origin."""
        signed_in = f"{self.scheme}://{self.userinfo}@{self.authority}{self.target}"
        try:
            joined = parse_address(ada_url.join_url(signed_in, reference))
        except ValueError:
            raise InvalidUrl(f"{reference!r:.200} is not a valid address.") from None
        if joined.origin == self.origin and not joined.userinfo:
            return replace(joined, userinfo=self.userinfo)
        return joined


def ip_of(host: str) -> IpAddress | None:
    try:
        return ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return None


def parse_address(text: str) -> Address:
    """Parse what a browser's address bar takes. With no scheme it is https."""
    if len(text) > limits.URL_CHARS:
        raise InvalidUrl(f"The address is over {limits.URL_CHARS} characters. Give a shorter one.")
    written = text.strip()
    if written[:1] + written[-1:] in ("<>", '""', "''"):
        written = written[1:-1].strip()
    has_scheme = _SCHEME.match(written)
    try:
        url = ada_url.URL(written if has_scheme else f"https://{written.removeprefix('//')}")
    except ValueError:
        raise _not_an_address(text) from None
    scheme, host = url.protocol.rstrip(":"), url.hostname.rstrip(".")
    if scheme not in _DEFAULT_PORTS:
        raise InvalidUrl(
            f"Only http and https addresses can be read, not {scheme:.20}. "
            "Give one like https://example.com/page."
        )
    is_host = "." in host or host == "localhost" or host.startswith("[") or url.port
    is_path = written.startswith("/") and not written.startswith("//")
    if not host or (not has_scheme and (is_path or url.username or not is_host)):
        raise _not_an_address(text)
    return Address(
        scheme=scheme,
        userinfo=f"{url.username}:{url.password}" if url.username or url.password else "",
        authority=url.host,
        host=host,
        port=int(url.port or _DEFAULT_PORTS[scheme]),
        target=url.pathname + url.search,
        view=url.hash if url.hash.startswith(("#/", "#!")) else "",
    )


def _not_an_address(text: str) -> InvalidUrl:
    return InvalidUrl(
        f"{text!r:.200} is not a web address. Give a full one, like https://example.com/page."
    )
