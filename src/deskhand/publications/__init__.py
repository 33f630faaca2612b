"""Immutable snapshots of a project's folder, and the numbered ones that were published."""

from deskhand.publications.pruning import Pruned
from deskhand.publications.publications import Publication, Publications, Rollback
from deskhand.publications.snapshots import FileChange, Snapshots

__all__ = ["FileChange", "Pruned", "Publication", "Publications", "Rollback", "Snapshots"]
