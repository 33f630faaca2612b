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
    """A finished run is removed after this long."""


class PublicationSettings(Section):
    keep: int | None = Field(default=None, ge=1, strict=True)
    """Older ones are removed, unless they are live or a run needs them."""


class ConversationSettings(Section):
    keep: Lifetime = NEVER
    """A conversation is removed once nobody has written in it for this long."""
    attachment_quota: Size = parse_size("5GB")
    """The room for all attachments, such as 5GB."""
    customer_attachment_quota: Size = parse_size("200MB")
    """The room for one customer's attachments."""


class ProjectSettings(Section):
    name: ProjectName
    """It identifies the stored data, and stands in the API's addresses."""
    locale: Locale = "en"
    """The business's language, such as ru, th or pt-BR."""
    timezone: TimeZone = "UTC"
    """The business's time zone, such as Europe/Paris."""
    texts: TextReplacements = Field(default_factory=dict)
    """Your own words for what Deskhand itself says to customers."""
    model: ModelSetting = "auto"
    """The model of agents that name none: a name, a server, or a list to try in order."""
    model_settings: RequestSettings = Field(default_factory=RequestSettings)
    """These go with every agent's requests to its model."""
    transcriber: ModelServer | None = None
    """The server that turns voice notes into text."""
    data: DataSettings = Field(default_factory=DataSettings, validate_default=True)
    """Expiry, the quota and the collections' rules."""
    web: WebSettings = Field(default_factory=WebSettings)
    """How pages are read and searched for."""
    knowledge: dict[Name, KnowledgeSettings] = Field(default_factory=dict)
    """Documents and sites to answer from, under names that agents list."""
    browser: BrowserSettings = Field(default_factory=BrowserSettings)
    """The real browser behind `browser_use`."""
    runs: RunSettings = Field(default_factory=RunSettings)
    """How long finished runs are kept."""
    publications: PublicationSettings = Field(default_factory=PublicationSettings)
    """How many publications are kept."""
    conversations: ConversationSettings = Field(default_factory=ConversationSettings)
    """How long conversations are kept, and the room for their files."""
    channels: ChannelSettings = Field(default_factory=ChannelSettings)
    """Where customers write to agents, and the limits on that."""
    mcp_servers: dict[Name, McpServer] = Field(default_factory=dict)
    """Other programs' tools, under names that agents list."""

    @field_validator("data")
    @classmethod
    def _share_locale(cls, data: DataSettings, info: ValidationInfo) -> DataSettings:
        return data.in_project(info.data)

    @property
    def notices(self) -> Texts:
        return Texts(self.locale, self.texts)
