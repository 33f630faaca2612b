"""Pieces of SQL that choose rows of `conversations`."""

from collections.abc import Sequence
from typing import NamedTuple


class Condition(NamedTuple):
    sql: str
    values: Sequence[object] = ()

    @classmethod
    def all(cls, conditions: Sequence["Condition"]) -> "Condition":
        sql = " AND ".join(each.sql for each in conditions)
        return cls(sql, [value for each in conditions for value in each.values])


class Match(NamedTuple):
    """A condition on another table, in the two forms that suit common and rare matches."""

    holds: Condition
    """It is exact, and quick to check for one conversation."""
    candidates: Condition
    """It lists the ids of all that match, and perhaps of some more."""


def has_row(table: str, condition: str) -> str:
    """Return SQL that holds for a conversation with such a row.

    PostgreSQL would turn a plain EXISTS into a join, and might then read the whole table.
    """
    return (
        f"(SELECT 1 FROM {table} WHERE project = conversations.project"
        f" AND conversation = conversations.id AND {condition} LIMIT 1) IS NOT NULL"
    )
