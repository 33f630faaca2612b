"""The project's `web:` section."""

from typing import Literal

from pydantic import Field

from deskhand.config.base import Section
from deskhand.config.units import Duration, Size, parse_duration, parse_size


class WebSettings(Section):
    readers: list[Literal["jina", "direct"]] = Field(default=["jina", "direct"], min_length=1)
    max_age: Duration = parse_duration("1h")
    cache_size: Size = parse_size("256MB")
    summarizer: Literal["extract"] = "extract"
    urls: Literal["seen", "any"] = "seen"
    robots: bool = False
    allow_domains: list[str] = Field(default_factory=list)
    deny_domains: list[str] = Field(default_factory=list)
