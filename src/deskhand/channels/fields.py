"""A channel's settings as the fields of a form. They follow from its settings model alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from deskhand.config.base import Section

Kind = Literal["text", "secret", "lines", "number", "switch"]


@dataclass(frozen=True, eq=False)
class SettingField:
    place: tuple[str, ...]
    """These keys lead to the setting from the channel's section."""
    kind: Kind
    label: str
    hint: str
    required: bool
    """It must be given whenever the section that holds it is."""
    default: Any

    @property
    def name(self) -> str:
        return ".".join(self.place)

    @property
    def is_advanced(self) -> bool:
        """Few people need a section within the channel's, or another address for its API."""
        return len(self.place) > 1 or str(self.default).startswith("https://")


def fields_of(section: type[Section], *place: str) -> Iterator[SettingField]:
    """A field's `title` and `description` are its label and hint. `repr=False` makes a secret."""
    for name, field in section.model_fields.items():
        key, types = field.alias or name, (field.annotation, *get_args(field.annotation))
        if inner := [t for t in types if isinstance(t, type) and issubclass(t, Section)]:
            yield from fields_of(inner[0], *place, key)
        else:
            required = field.is_required()
            yield SettingField(
                (*place, key),
                _kind(field, types),
                field.title or key,
                field.description or "",
                required,
                None if required else field.get_default(call_default_factory=True),
            )


def _kind(field: FieldInfo, types: tuple[Any, ...]) -> Kind:
    if not field.repr:
        return "secret"
    if any(get_origin(each) is list for each in types):
        return "lines"
    if bool in types:
        return "switch"
    return "number" if int in types or float in types else "text"
