"""Asks a search service for addresses with snippets. It does not read the pages."""

import asyncio
import html
import re

from deskhand import limits
from deskhand.config.environment import Environment
from deskhand.config.web import SearchSettings
from deskhand.documents.conversion import clean
from deskhand.errors import InvalidArguments, SearchFailed
from deskhand.web.search import library, services
from deskhand.web.search.hit import Hit
from deskhand.web.search.locales import locale_parameters
from deskhand.web.slots import FetchPermit

__all__ = ["Hit", "find"]

# The strictest of the services' limits.
_QUERY_CHARS = 400
_QUERY_WORDS = 50
_TAG = re.compile(r"</?[a-zA-Z][^<>]{0,100}>")


async def find(
    settings: SearchSettings,
    environment: Environment,
    query: str,
    count: int,
    locale: str,
    permit: FetchPermit,
) -> list[Hit]:
    words = clean("", query[: 10 * _QUERY_CHARS])[1].split()
    text = _as_text(settings.name, " ".join(words[:_QUERY_WORDS]))
    if not (query := text[:_QUERY_CHARS].strip()):
        raise InvalidArguments("The query is empty. Give a few words to search for.")
    where = locale_parameters(settings.name, locale)
    try:
        async with asyncio.timeout(limits.SEARCH_SECONDS):
            if settings.name == "ddgs":
                hits = await library.search(query, count, where)
            else:
                hits = await services.search(settings, environment, query, count, where, permit)
    except TimeoutError:
        raise SearchFailed(
            f"The search service did not answer in {limits.SEARCH_SECONDS} s. Try again later."
        ) from None
    return [Hit(hit.url, _plain(hit.title), _plain(hit.snippet)) for hit in hits]


def _as_text(service: str, query: str) -> str:
    """Defuse the words that a service would take for commands."""
    if service in ("ddgs", "searxng"):
        # "!name" picks an engine, or redirects to another site.
        query = re.sub(r"(?<!\S)!+", "", query)
    if service == "searxng":
        # "<500" sets a timeout, and ":fr" a language.
        query = re.sub(r"(?<!\S)([<:])(?=\w)", r"\1 ", query)
    return query


def _plain(text: str) -> str:
    """Services mark the query's words with HTML."""
    return " ".join(clean("", html.unescape(_TAG.sub("", text[:4000])))[1].split())
