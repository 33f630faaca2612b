"""Reads office documents. Call this only in a worker: a hostile file can take any memory."""

from deskhand.documents.office.reading import read_office, read_old_office

__all__ = ["read_office", "read_old_office"]
