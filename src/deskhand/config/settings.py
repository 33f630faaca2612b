"""`deskhand.yaml`."""

from pydantic import Field

from deskhand.config.base import Section
from deskhand.config.data import DataSettings
from deskhand.config.models import ModelSetting
from deskhand.config.names import Name
from deskhand.config.web import WebSettings


class ProjectSettings(Section):
    name: Name
    model: ModelSetting = "auto"
    data: DataSettings = Field(default_factory=DataSettings)
    web: WebSettings = Field(default_factory=WebSettings)
