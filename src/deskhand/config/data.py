"""The project's `data:` section, and an agent's."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from deskhand import limits
from deskhand.config.base import Section
from deskhand.config.locales import Locale, TimeZone
from deskhand.config.names import Name
from deskhand.config.schemas import JsonSchema
from deskhand.config.units import NEVER, Lifetime, Size, parse_duration, parse_size

AccessList = Annotated[list[Name], Field(max_length=limits.ACCESS_LIST_COLLECTIONS)]
FieldType = Literal["number", "date", "text"]
FieldPath = Annotated[str, Field(max_length=limits.FIELD_PATH_CHARS, pattern=r"^[^\x00]*$")]
_PROJECT_KEYS = ("locale", "timezone")


class CollectionRules(Section):
    ttl: Lifetime | None = None
    key_case: Literal["upper", "lower"] | None = None
    write_once: bool = False
    keys_from: Name | None = None
    on_erase: Literal["keep", "free"] = "keep"
    value_schema: JsonSchema | None = Field(default=None, alias="schema")
    fields: dict[FieldPath, FieldType] = Field(
        default_factory=dict, max_length=limits.DECLARED_FIELDS
    )


class Quota(Section):
    records: int = Field(default=1_000_000, ge=0, strict=True)
    size: Size = parse_size("1GB")


class HistorySettings(Section):
    changes: int = Field(default=20, ge=1, le=limits.PAGE_RECORDS, strict=True)
    max_age: Lifetime = parse_duration("90d")


_NO_RULES = CollectionRules()


class DataSettings(Section):
    saving: bool = True
    default_ttl: Lifetime = parse_duration("30d")
    quota: Quota = Field(default_factory=Quota)
    history: HistorySettings = Field(default_factory=HistorySettings)
    collections: dict[Name, CollectionRules | None] = Field(default_factory=dict)
    locale: Locale = "en"
    timezone: TimeZone = "UTC"
    """These two are the project's. The store keeps them, so that all replicas read fields alike."""

    @classmethod
    def spelled_keys(cls) -> list[str]:
        return [key for key in super().spelled_keys() if key not in _PROJECT_KEYS]

    def in_project(self, project: Mapping[str, Any]) -> Self:
        """Return these settings with the locale and the time zone of a project's."""
        shared = {key: project[key] for key in _PROJECT_KEYS if key in project}
        for key in self.model_fields_set & shared.keys():
            if getattr(self, key) != shared[key]:
                raise ValueError(f"{key!r} is a setting of the whole project. Move it to the top.")
        return self.model_copy(update=shared)

    def rules(self, collection: str) -> CollectionRules:
        return self.collections.get(collection) or _NO_RULES

    def ttl(self, collection: str) -> float:
        """How long a record lives when its writer does not say."""
        rules = self.rules(collection)
        return rules.ttl or (NEVER if rules.write_once else self.default_ttl)

    def to_json(self) -> str:
        return self.model_dump_json(by_alias=True, exclude_defaults=True)


class DataAccess(Section):
    """The collections that an agent may use."""

    enabled: bool = True
    read: AccessList = Field(default_factory=list)
    write: AccessList = Field(default_factory=list)
    own_only: list[Name] = Field(default_factory=list)

    @model_validator(mode="after")
    def _names_a_collection(self) -> Self:
        if self.enabled and not self.readable:
            raise ValueError(
                "Access is on, but neither 'read' nor 'write' names a collection. "
                "An empty list never means all: name one, or set 'enabled: false'."
            )
        return self

    @property
    def readable(self) -> list[str]:
        return list(dict.fromkeys([*self.read, *self.write]))
