"""`deskhand.yaml`."""

from pydantic import Field, ValidationInfo, field_validator

from deskhand.config.base import Section
from deskhand.config.browser import BrowserSettings
from deskhand.config.channels import ChannelSettings
from deskhand.config.data import DataSettings
from deskhand.config.knowledge import KnowledgeSettings
from deskhand.config.locales import Locale, TextReplacements, TimeZone
from deskhand.config.mcp import McpServer
from deskhand.config.models import ModelServer, ModelSetting, RequestSettings
from deskhand.config.names import Name, ProjectName
from deskhand.config.units import NEVER, Lifetime, Size, parse_duration, parse_size
from deskhand.config.web import WebSettings
from deskhand.i18n.notices import Texts


class RunSettings(Section):
    keep: Lifetime = parse_duration("30d")


class PublicationSettings(Section):
    keep: int | None = Field(default=None, ge=1, strict=True)


class ConversationSettings(Section):
    keep: Lifetime = NEVER
    attachment_quota: Size = parse_size("5GB")
    customer_attachment_quota: Size = parse_size("200MB")


class ProjectSettings(Section):
    name: ProjectName
    locale: Locale = "en"
    timezone: TimeZone = "UTC"
    texts: TextReplacements = Field(default_factory=dict)
    model: ModelSetting = "auto"
    model_settings: RequestSettings = Field(default_factory=RequestSettings)
    transcriber: ModelServer | None = None
    data: DataSettings = Field(default_factory=DataSettings, validate_default=True)
    web: WebSettings = Field(default_factory=WebSettings)
    knowledge: dict[Name, KnowledgeSettings] = Field(default_factory=dict)
    browser: BrowserSettings = Field(default_factory=BrowserSettings)
    runs: RunSettings = Field(default_factory=RunSettings)
    publications: PublicationSettings = Field(default_factory=PublicationSettings)
    conversations: ConversationSettings = Field(default_factory=ConversationSettings)
    channels: ChannelSettings = Field(default_factory=ChannelSettings)
    mcp_servers: dict[Name, McpServer] = Field(default_factory=dict)

    @field_validator("data")
    @classmethod
    def _share_locale(cls, data: DataSettings, info: ValidationInfo) -> DataSettings:
        return data.in_project(info.data)

    @property
    def notices(self) -> Texts:
        return Texts(self.locale, self.texts)
