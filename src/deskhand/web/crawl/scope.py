"""Decides which addresses lie under a site's own, and which of them are the same page."""

import re
from dataclasses import replace
from urllib.parse import unquote

from deskhand.errors import InvalidUrl
from deskhand.web.address import Address, parse_address

_INDEX_PAGE = re.compile(r"/index\.(?:html?|php)$")
_TRACKING = re.compile(r"(?:utm_\w+|fbclid|gclid|yclid|msclkid)(?:=|$)")
_NOT_A_DOCUMENT = re.compile(
    r"\.(?:avif|bmp|gif|heic|ico|jpe?g|png|svg|tiff?|webp|avi|m4a|mkv|mov|mp[34]|ogg|wav|webm"
    r"|css|m?js|otf|ttf|woff2?|7z|apk|dmg|exe|gz|iso|msi|rar|tar|zip|atom|rss)$",
    re.IGNORECASE,
)


class Scope:
    """`/help` covers `/help/returns` and not `/helpful`. The scheme and `www.` make no odds."""

    def __init__(self, start: Address) -> None:
        self.start = start = _without_tracking(start)
        self.folder = _INDEX_PAGE.sub("", start.path).rstrip("/") + "/"

    def __contains__(self, address: Address) -> bool:
        path = unquote(address.path)
        return (
            _site(address) == _site(self.start)
            and f"{path}/".startswith(unquote(self.folder))
            # A server may decode `..%2F` and climb out of the folder.
            and ".." not in re.split(r"[/\\]", path)
            and set(_parameters(self.start)) <= set(_parameters(address))
        )

    def page(self, link: str) -> Address | None:
        """Return the address to read for a link, if it may be a document of this site."""
        try:
            address = _without_tracking(parse_address(link))
        except InvalidUrl:
            return None
        if address not in self or _NOT_A_DOCUMENT.search(address.path):
            return None
        is_same_origin = address.origin == self.start.origin
        return replace(address, userinfo=self.start.userinfo if is_same_origin else "")


def page_key(address: Address) -> str:
    """Return what the spellings of one page's address have in common."""
    return _site(address) + unquote(address.target + address.view)


def _site(address: Address) -> str:
    return address.authority.removeprefix("www.")


def _parameters(address: Address) -> list[str]:
    return [each for each in address.target.partition("?")[2].split("&") if each]


def _without_tracking(address: Address) -> Address:
    query = "&".join(each for each in _parameters(address) if not _TRACKING.match(each))
    return replace(address, target=f"{address.path}?{query}" if query else address.path)
