"""Resolve a page's addresses as a browser does."""

import re
from urllib.parse import quote, urljoin

_IGNORED = re.compile(r"[\t\r\n]")
_BEFORE_QUERY = re.compile(r"^[^?#]*")
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):", re.IGNORECASE)
_ORIGIN = re.compile(r"https?://[\w.:-]++(?=/|$)", re.ASCII)
_PLAIN_REFERENCE = re.compile(rf"({_ORIGIN.pattern})?(?:/[\w%-][\w%.-]*+)++/?", re.ASCII)
_SCHEMES = ("http", "https", "mailto", "tel", "sms", "ftp")
_ENDS_A_TARGET = re.compile(r"[\s\x00-\x1f<>\\`|\"]")
_PARENTHESES_IN_PAIRS = re.compile(r"(?:[^()]++|\([^()]*+\))*+")
_LONGEST_ADDRESS_CHARS = 2000


def resolve(base: str, reference: str) -> str:
    """Return the absolute address, or "" for one that leads nowhere, such as a script."""
    reference = _IGNORED.sub("", reference).strip()
    if plain := _PLAIN_REFERENCE.fullmatch(reference):  # Most are, and `urljoin` is slow.
        if plain[1]:
            return reference
        if origin := _ORIGIN.match(base):
            return origin[0] + reference
    if "\\" in reference:
        reference = _BEFORE_QUERY.sub(lambda path: path[0].replace("\\", "/"), reference)
    scheme = _SCHEME.match(reference)
    if scheme and scheme[1].lower() not in _SCHEMES:
        return ""
    try:
        return urljoin(base, reference)
    except ValueError:
        return ""


def link_target(base: str, reference: str) -> str:
    """Return the address in a form that can stand between a markdown link's parentheses."""
    if reference.strip() in ("", "#"):
        return ""
    address = _ENDS_A_TARGET.sub(lambda found: quote(found[0]), resolve(base, reference))
    if not _PARENTHESES_IN_PAIRS.fullmatch(address):
        address = address.replace("(", "%28").replace(")", "%29")
    return address if len(address) <= _LONGEST_ADDRESS_CHARS else ""
