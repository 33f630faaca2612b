"""The store: JSON records with expiry, claims, access rules, an exact quota and history."""

from deskhand.records.access import Access, Author
from deskhand.records.conditions import Condition
from deskhand.records.records import Records
from deskhand.records.results import (
    Change,
    Claim,
    Count,
    Increment,
    KeyPage,
    Record,
    RecordPage,
    Taken,
    Usage,
)
from deskhand.records.store import Store
from deskhand.records.values import parse_json

__all__ = [
    "Access",
    "Author",
    "Change",
    "Claim",
    "Condition",
    "Count",
    "Increment",
    "KeyPage",
    "Record",
    "RecordPage",
    "Records",
    "Store",
    "Taken",
    "Usage",
    "parse_json",
]
