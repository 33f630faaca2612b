"""The project's `web:` section."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from deskhand.config.base import Section
from deskhand.config.units import Duration, Size, parse_duration, parse_size

_DOMAIN = re.compile(r"(?:https?://)?(?:\*?\.)?([^\s/\\:@?#*,${}]+|\[[0-9a-f:.]+\])/?", re.IGNORECASE)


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


class WebSettings(Section):
    readers: list[Literal["jina", "direct"]] = Field(default=["jina", "direct"], min_length=1)
    max_age: Duration = parse_duration("1h")
    cache_size: Size = parse_size("256MB")
    summarizer: Literal["extract"] = "extract"
    urls: Literal["seen", "any"] = "seen"
    robots: bool = False
    allow_domains: list[Domain] = Field(default_factory=list)
    deny_domains: list[Domain] = Field(default_factory=list)
