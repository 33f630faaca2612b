"""The rules for records, as lines that a person can read and compare."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from deskhand.config.data import DataSettings


@dataclass(frozen=True)
class RuleChange:
    setting: str
    """This is its place under `data:`, such as `collections.leads.ttl`."""
    in_force: str | None
    written: str | None
    """Either value is None where the setting is left at its default."""

    def __str__(self) -> str:
        in_force, written = self.in_force or "the default", self.written or "the default"
        return f"{self.setting} is {in_force} now, and {written} in the file"


def listed(settings: DataSettings) -> dict[str, str]:
    """Return each setting that is not at its default, by its place under `data:`."""
    return dict(_flattened(json.loads(settings.to_json()), ()))


def changes(in_force: DataSettings, written: DataSettings) -> list[RuleChange]:
    old, new = listed(in_force), listed(written)
    return [
        RuleChange(setting, old.get(setting), new.get(setting))
        for setting in sorted({*old, *new})
        if old.get(setting) != new.get(setting)
    ]


def _flattened(part: Any, place: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    if isinstance(part, dict) and place[2:] != ("schema",):
        for name, inner in part.items():
            yield from _flattened(inner, (*place, name))
    elif isinstance(part, str):
        yield ".".join(place), part
    elif part is not None:
        yield ".".join(place), json.dumps(part, ensure_ascii=False, sort_keys=True)
