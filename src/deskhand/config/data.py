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
    """A record's lifetime, in place of `default_ttl`."""
    key_case: Literal["upper", "lower"] | None = None
    """Keys are put in this case, so that tea10 and TEA10 are one."""
    write_once: bool = False
    """A record can be deleted, but not changed."""
    keys_from: Name | None = None
    """A new key must exist in this collection."""
    on_erase: Literal["keep", "free"] = "keep"
    """Whether an erased customer's claimed keys stay taken or are freed."""
    value_schema: JsonSchema | None = Field(default=None, alias="schema")
    """A value that does not fit this JSON Schema is not saved."""
    fields: dict[FieldPath, FieldType] = Field(
        default_factory=dict, max_length=limits.DECLARED_FIELDS
    )
    """These fields are indexed, and compared by their types."""


class Quota(Section):
    records: int = Field(default=1_000_000, ge=0, strict=True)
    """The most records in the project."""
    size: Size = parse_size("1GB")
    """The most that they may take up, such as 1GB."""


class HistorySettings(Section):
    changes: int = Field(default=20, ge=1, le=limits.PAGE_RECORDS, strict=True)
    """This many changes are kept for each record."""
    max_age: Lifetime = parse_duration("90d")
    """A change is forgotten after this long."""


_NO_RULES = CollectionRules()


class DataSettings(Section):
    saving: bool = True
    """When it is off, records can only be read and deleted."""
    default_ttl: Lifetime = parse_duration("30d")
    """A record is gone this long after it was saved, unless its collection says otherwise."""
    quota: Quota = Field(default_factory=Quota)
    """New records are refused past this."""
    history: HistorySettings = Field(default_factory=HistorySettings)
    """How much of each record's past is kept."""
    collections: dict[Name, CollectionRules | None] = Field(default_factory=dict)
    """Each collection's rules."""
    locale: Locale = "en"
    """Set this at the top of the file instead."""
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
        """Return how long a record lives when its writer does not say."""
        rules = self.rules(collection)
        return rules.ttl or (NEVER if rules.write_once else self.default_ttl)

    def to_json(self) -> str:
        return self.model_dump_json(by_alias=True, exclude_defaults=True)


class DataAccess(Section):
    """The collections that an agent may use."""

    enabled: bool = True
    """Turns the agent's data tools on or off."""
    read: AccessList = Field(default_factory=list)
    """It may read these collections."""
    write: AccessList = Field(default_factory=list)
    """It may read and write these collections."""
    own_only: list[Name] = Field(default_factory=list)
    """In these collections each customer sees only their own records."""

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
