"""The project's `web:` section."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from deskhand.config.base import Section
from deskhand.config.models import ModelSetting
from deskhand.config.units import Duration, Size, parse_duration, parse_size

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


Domain = Annotated[str, AfterValidator(parse_domain)]


class SearchSettings(Section):
    name: Literal["ddgs", "searxng", "brave", "tavily", "jina"] = "ddgs"
    url: str | None = None
    api_key: str | None = Field(default=None, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, given: Any) -> Any:
        """`brave` and `{brave: {api_key: …}}` both name a service."""
        if isinstance(given, dict) and len(given) == 1 and not given.keys() & cls.model_fields:
            [(name, details)] = given.items()
            if details is None or isinstance(details, dict):
                return {**(details or {}), "name": name}
        return {"name": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _can_be_reached(self) -> Self:
        if self.name == "searxng" and not self.url:
            raise ValueError("SearXNG needs its address: {name: searxng, url: https://…}.")
        if self.name == "ddgs" and (self.url or self.api_key):
            raise ValueError("Say which service this is for: {name: brave, api_key: …}.")
        return self


class WebSettings(Section):
    readers: list[Literal["jina", "direct"]] = Field(default=["jina", "direct"], min_length=1)
    max_age: Duration = parse_duration("1h")
    cache_size: Size = parse_size("256MB")
    summarizer: ModelSetting = EXTRACT
    search: SearchSettings = Field(default_factory=SearchSettings)
    urls: Literal["seen", "any"] = "seen"
    robots: bool = False
    allow_domains: list[Domain] = Field(default_factory=list)
    deny_domains: list[Domain] = Field(default_factory=list)
