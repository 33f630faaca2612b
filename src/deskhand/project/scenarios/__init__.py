"""Plays scenarios in sandboxes, holds publications to them, and drafts them from conversations."""

from deskhand.project.scenarios.scenarios import Scenarios

__all__ = ["Scenarios"]
