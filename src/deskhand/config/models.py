"""The forms that a `model:` setting takes."""

from typing import Annotated, Any

from pydantic import Discriminator, Field, Tag

from deskhand.config.base import Section


class ModelServer(Section):
    """Any server that speaks OpenAI Chat Completions."""

    name: str
    base_url: str
    api_key: str | None = Field(default=None, repr=False)


def _form(given: Any) -> str:
    if isinstance(given, list):
        return "<list>"
    return "<mapping>" if isinstance(given, dict | ModelServer) else "<text>"


_Name = Annotated[str, Tag("<text>")]
_Server = Annotated[ModelServer, Tag("<mapping>")]
OneModel = Annotated[_Name | _Server, Discriminator(_form)]
_Fallbacks = Annotated[list[OneModel], Field(min_length=1), Tag("<list>")]
ModelSetting = Annotated[_Name | _Server | _Fallbacks, Discriminator(_form)]
