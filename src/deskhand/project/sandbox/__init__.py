"""Sandboxes: places to try the draft, where nothing real changes."""

from deskhand.project.sandbox.outside import HttpAnswers, McpAnswers, OutsideCall
from deskhand.project.sandbox.sandbox import Sandbox, Usage
from deskhand.project.sandbox.sandboxes import Sandboxes
from deskhand.records.sandbox_records import RecordChange

__all__ = [
    "HttpAnswers",
    "McpAnswers",
    "OutsideCall",
    "RecordChange",
    "Sandbox",
    "Sandboxes",
    "Usage",
]
