"""Searches with no key, through the `ddgs` library, which asks several search sites."""

import asyncio

from deskhand.errors import SearchFailed
from deskhand.web.search.hit import Hit, hits_in


async def search(query: str, count: int, where: dict[str, str]) -> list[Hit]:
    return await asyncio.to_thread(_search, query, count, where)


def _search(query: str, count: int, where: dict[str, str]) -> list[Hit]:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException

    try:
        return hits_in(DDGS().text(query, max_results=count, **where), "href", "body")
    except DDGSException as error:
        # Being turned away by every site looks just the same.
        if "No results found" in str(error):
            return []
        raise SearchFailed(
            f"No search site could be reached: {error!s:.200}. Try again later, or have the "
            "operator name a service in web.search."
        ) from None
