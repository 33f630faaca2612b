"""The model of `deskhand.yaml`, with a section under `channels:` for each listed channel."""

from functools import cache
from typing import Any

from pydantic import Field, create_model

from deskhand.channels import CHANNELS, Channel
from deskhand.config.channels import ChannelSettings
from deskhand.config.settings import ProjectSettings


def settings_type() -> type[ProjectSettings]:
    return _with_sections(*CHANNELS)


@cache
def _with_sections(*channels: type[Channel[Any]]) -> type[ProjectSettings]:
    sections: dict[str, Any] = {
        each.name: (
            each.settings_type | None,
            Field(None, description=f"Customers write through {each.name}."),
        )
        for each in channels
    }
    shared = create_model("ChannelSettings", __base__=ChannelSettings, **sections)
    field = (shared, Field(default_factory=shared))
    return create_model("ProjectSettings", __base__=ProjectSettings, channels=field)
