"""The project's `web:` section."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from deskhand.config.base import Section
from deskhand.config.environment import VARIABLE, Environment
from deskhand.config.models import ModelSetting
from deskhand.config.units import Duration, Size, parse_duration, parse_size
from deskhand.errors import InvalidProject

EXTRACT = "extract"
_DOMAIN = re.compile(
    r"(?:https?://)?(?:\*?\.)?([^\s/\\:@?#*,${}]+|\[[0-9a-f:.]+\])/?", re.IGNORECASE
)


def parse_domain(text: str) -> str:
    """A domain as it stands in a parsed address: lower case, in ASCII, with no final dot."""
    import ada_url

    match = _DOMAIN.fullmatch(text.strip())
    if not match or not ada_url.check_url(f"http://{match[1]}"):
        raise ValueError(
            f"{text!r} is not a domain. Write it like example.com, with no port or path; "
            "it covers its subdomains too."
        )
    return ada_url.URL(f"http://{match[1]}").hostname.rstrip(".")


def _filled_domains(written: list[str], environment: Environment) -> list[str]:
    """A variable may hold several, with commas. An empty one could open every site."""
    parts = [part for entry in written for part in environment.fill(entry).split(",")]
    try:
        return [parse_domain(part) for part in parts]
    except ValueError:
        raise InvalidProject(
            f"A variable in {', '.join(written)} does not hold domains. Write them like "
            "example.com, with commas between them."
        ) from None


Domain = Annotated[str, AfterValidator(lambda d: d if VARIABLE.search(d) else parse_domain(d))]


class SearchSettings(Section):
    name: Literal["ddgs", "searxng", "brave", "tavily", "jina"] = "ddgs"
    """The search service."""
    url: str | None = None
    """Its address, which SearXNG needs."""
    api_key: str | None = Field(default=None, repr=False)
    """Its key. Write ${NAME}."""

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, given: Any) -> Any:
        """`brave` and `{brave: {api_key: …}}` both name a service."""
        if isinstance(given, dict) and len(given) == 1 and not given.keys() & cls.model_fields:
            [(name, details)] = given.items()
            if details is None or isinstance(details, dict):
                return {**(details or {}), "name": name}
        return {"name": given} if isinstance(given, str) else given

    @classmethod
    def with_short_forms(cls, schema: dict[str, Any]) -> dict[str, Any]:
        names = {"enum": list(get_args(cls.model_fields["name"].annotation))}
        details = {"anyOf": [schema, {"type": "null"}]}
        under_name = {"type": "object", "maxProperties": 1, "propertyNames": names}
        return {"anyOf": [schema, names, under_name | {"additionalProperties": details}]}

    @model_validator(mode="after")
    def _can_be_reached(self) -> Self:
        if self.name == "searxng" and not self.url:
            raise ValueError("SearXNG needs its address: {name: searxng, url: https://…}.")
        if self.name == "ddgs" and (self.url or self.api_key):
            raise ValueError("Say which service this is for: {name: brave, api_key: …}.")
        return self


class WebSettings(Section):
    readers: list[Literal["jina", "direct"]] = Field(default=["jina", "direct"], min_length=1)
    """The ways to read a page, in the order in which they are tried."""
    max_age: Duration = parse_duration("1h")
    """A cached page is used for this long."""
    cache_size: Size = parse_size("256MB")
    """The room for cached pages."""
    summarizer: ModelSetting = EXTRACT
    """`extract` picks a page's own passages. A model writes a summary instead."""
    search: SearchSettings = Field(default_factory=SearchSettings)
    """The service behind `web_search`."""
    urls: Literal["seen", "any"] = "seen"
    """With `seen`, an agent opens only addresses that it has been shown."""
    robots: bool = False
    """Whether robots.txt is obeyed."""
    allow_domains: list[Domain] = Field(default_factory=list)
    """Only these domains and their subdomains are read."""
    deny_domains: list[Domain] = Field(default_factory=list)
    """These domains and their subdomains are never read."""

    def domains(self, environment: Environment) -> tuple[list[str], list[str]]:
        """Return the allowed domains and the denied ones."""
        allowed = _filled_domains(self.allow_domains, environment)
        return allowed, _filled_domains(self.deny_domains, environment)
