"""SearXNG, Brave, Tavily and Jina. The operator set their addresses, so no guard applies."""

import asyncio
import contextlib
import json
import re
from typing import Any

import httpx2
from tenacity import RetryCallState, retry, retry_if_result, stop_after_attempt

from deskhand.config.environment import Environment
from deskhand.config.web import SearchSettings
from deskhand.errors import InvalidProject, SearchFailed
from deskhand.web.client import read_body, tls_context
from deskhand.web.search.hit import Hit, hits_in
from deskhand.web.slots import FetchPermit

# Each service's own address, and the path of its search under any address.
_ADDRESSES = {
    "searxng": ("", "/search"),
    "brave": ("https://api.search.brave.com", "/res/v1/web/search"),
    "tavily": ("https://api.tavily.com", "/search"),
    "jina": ("https://s.jina.ai", "/search"),
}
_ANSWER_BYTES = 4 * 1024 * 1024
_LONGEST_WAIT_SECONDS = 2


async def search(
    settings: SearchSettings,
    environment: Environment,
    query: str,
    count: int,
    where: dict[str, str],
    permit: FetchPermit,
) -> list[Hit]:
    """`where` is the locale, in the service's own parameters."""
    name = settings.name
    try:
        request = _request(settings, environment, query, count, where)
        # The search as a whole has a time limit. The client's own would end it after 5 s.
        tls = await asyncio.to_thread(tls_context)
        async with httpx2.AsyncClient(verify=tls, timeout=None) as client:
            response, answer = await _send(client, request, permit)
    except InvalidProject as error:
        raise SearchFailed(error.message) from None
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise SearchFailed(
            f"The search service {name} could not be reached ({type(error).__name__}). "
            "Try again later; the operator can check web.search."
        ) from None
    if where and response.status_code == 400:
        # No service knows every country and language.
        return await search(settings, environment, query, count, {}, permit)
    said = environment.without_secrets(_explanation(answer))[:200]
    if name == "jina" and response.status_code == 422 and "No search results" in said:
        return []
    if response.status_code != 200 or answer is None:
        raise SearchFailed(
            f"The search service {name} answered HTTP {response.status_code}"
            f"{f' ({said})' if said else ''}. {_advice(name, response.status_code, said)}"
        )
    return _hits(name, answer)


def _request(
    settings: SearchSettings,
    environment: Environment,
    query: str,
    count: int,
    where: dict[str, str],
) -> httpx2.Request:
    name, (own_address, path) = settings.name, _ADDRESSES[settings.name]
    url = environment.fill(settings.url or own_address).strip().rstrip("/")
    if not url.endswith("/search"):
        url = url.removesuffix(path.removesuffix("/web/search")) + path
    variable = f"{name.upper()}_API_KEY"
    key = environment.fill(settings.api_key or "").strip() or environment.get(variable)
    if not key and not settings.url:
        raise SearchFailed(
            f"The search service {name} needs a key. The operator can set {variable}."
        )
    headers = {"Accept": "application/json", "User-Agent": "Deskhand"}
    if key:
        headers |= (
            {"X-Subscription-Token": key} if name == "brave" else {"Authorization": f"Bearer {key}"}
        )
    if name == "tavily":
        return httpx2.Request(
            "POST", url, headers=headers, json={"query": query, "max_results": count, **where}
        )
    parameters: dict[str, str | int] = {"q": query, "count": count}
    if name == "searxng":
        parameters = {"q": query, "format": "json"}
    elif name == "brave":
        parameters["text_decorations"] = "false"
    else:
        headers["X-Respond-With"] = "no-content"
    return httpx2.Request("GET", url, headers=headers, params={**parameters, **where})


def _last_result(attempt: RetryCallState) -> Any:
    assert attempt.outcome
    return attempt.outcome.result()


# The cheapest plans allow one request a second, which two turns soon pass.
@retry(
    retry=retry_if_result(
        lambda sent: sent[0].status_code == 429 and _wait(sent[0]) <= _LONGEST_WAIT_SECONDS
    ),
    wait=lambda attempt: _wait(_last_result(attempt)[0]),
    stop=stop_after_attempt(2),
    retry_error_callback=_last_result,
)
async def _send(
    client: httpx2.AsyncClient, request: httpx2.Request, permit: FetchPermit
) -> tuple[httpx2.Response, dict[str, Any] | None]:
    async with contextlib.aclosing(await client.send(request, stream=True)) as response:
        body = await read_body(response, _ANSWER_BYTES, permit)
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(answer := json.loads(body), dict):
            return response, answer
    return response, None


def _wait(response: httpx2.Response) -> float:
    """Brave gives one time for each window of its limit, the shortest first."""
    headers = response.headers
    seconds = re.match(
        r"[0-9]{1,9}", headers.get("retry-after") or headers.get("x-ratelimit-reset", "")
    )
    return float(seconds[0]) if seconds else float("inf")


def _explanation(answer: object) -> str:
    """Every service nests the text of an error under some of the same few names."""
    if not isinstance(answer, dict):
        return answer if isinstance(answer, str) else ""
    found = (_explanation(answer.get(name)) for name in ("error", "detail", "message"))
    code = answer["code"] if isinstance(answer.get("code"), str) else ""
    return ": ".join(filter(None, [code, next(filter(None, found), "")]))


def _advice(name: str, status: int, said: str) -> str:
    if name == "searxng" and status in (200, 403):
        return "The operator must add json to search.formats in its settings.yml."
    if status in (401, 403) or "TOKEN_INVALID" in said:
        return "It refused the key: the operator can check web.search.api_key."
    if status in (402, 432, 433):
        return "The plan's quota is used up: the operator can raise it."
    if status == 429:
        return "That is its rate limit. Try again later."
    return "Try again later." if status >= 500 else "The operator can check web.search."


def _hits(name: str, answer: dict[str, Any]) -> list[Hit]:
    if name == "brave":
        web = answer.get("web")
        return hits_in(web.get("results") if isinstance(web, dict) else None, "url", "description")
    results = answer.get("data" if name == "jina" else "results")
    if not isinstance(results, list):
        raise SearchFailed(
            f"The answer of {name} holds no results. The operator can check web.search."
        )
    # SearXNG answers 200 even when all its engines have failed.
    if not results and (failed := answer.get("unresponsive_engines")):
        raise SearchFailed(f"The engines of {name} failed: {failed!s:.200}. Try again later.")
    return hits_in(results, "url", "description" if name == "jina" else "content")
