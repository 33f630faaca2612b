"""Fits labels on buttons that hold only a few characters."""

from collections.abc import Sequence

from deskhand.channels import parts


def titles(labels: Sequence[str], units: int) -> list[str]:
    """Return what the buttons show. If a label does not fit, all are numbered and cut."""
    if _fit(labels, units):
        return list(labels)
    return [
        line if parts.length(line) <= units else parts.split(line, units - 1)[0].rstrip() + "…"
        for line in _numbered(labels)
    ]


def legend(labels: Sequence[str], units: int) -> str:
    """Return what follows the text, so that the customer can read the labels that were cut."""
    return "" if _fit(labels, units) else "\n\n" + "\n".join(_numbered(labels))


def _fit(labels: Sequence[str], units: int) -> bool:
    are_distinct = len(set(labels)) == len(labels)
    return are_distinct and all(parts.length(label) <= units for label in labels)


def _numbered(labels: Sequence[str]) -> list[str]:
    return [f"{number}. {label}" for number, label in enumerate(labels, 1)]
