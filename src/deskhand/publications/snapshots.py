"""A snapshot is named by its contents, and each content is stored once."""

import difflib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256

from deskhand.config.files import decode_text
from deskhand.db import Database

_LONGEST_DIFFED = 200_000


@dataclass(frozen=True)
class FileChange:
    path: str
    change: str
    """`added`, `changed` or `removed`."""
    diff: str
    """Empty for a file that is not text, or is long."""


class Snapshots:
    def __init__(self, database: Database, project: int) -> None:
        self._database = database
        self._project = project

    async def save(self, files: Mapping[str, bytes]) -> str:
        hashes = {path: sha256(content).hexdigest() for path, content in files.items()}
        listing = json.dumps(hashes, sort_keys=True)
        snapshot = sha256(listing.encode()).hexdigest()
        if await self._has("snapshots", "id", snapshot):
            return snapshot
        # A file at a time, so that no writer waits long, and the listing last.
        for path, digest in hashes.items():
            if not await self._has("file_contents", "hash", digest):
                await self._database.execute(
                    "INSERT INTO file_contents VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                    *(self._project, digest, files[path]),
                )
        await self._database.execute(
            "INSERT INTO snapshots VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
            *(self._project, snapshot, listing),
        )
        return snapshot

    async def _has(self, table: str, column: str, name: str) -> bool:
        sql = f"SELECT 1 FROM {table} WHERE project = ? AND {column} = ?"
        return bool(await self._database.fetch(sql, self._project, name))

    async def hashes(self, snapshot: str) -> dict[str, str]:
        """Of each file, by its path."""
        found = await self._database.fetch(
            "SELECT hashes FROM snapshots WHERE project = ? AND id = ?", self._project, snapshot
        )
        return dict(json.loads(found[0][0]))

    async def content(self, digest: str) -> bytes:
        found = await self._database.scan(
            "SELECT content FROM file_contents WHERE project = ? AND hash = ?",
            *(self._project, digest),
        )
        return bytes(found[0][0])

    async def files(self, snapshot: str, *, without: str | None = None) -> dict[str, bytes]:
        """`without` names a folder to leave out."""
        return {
            path: await self.content(digest)
            for path, digest in (await self.hashes(snapshot)).items()
            if without is None or not path.startswith(f"{without}/")
        }


def compare(old: Mapping[str, bytes], new: Mapping[str, bytes]) -> list[FileChange]:
    return [
        FileChange(
            path,
            "added" if path not in old else "removed" if path not in new else "changed",
            _diff(path, old.get(path, b""), new.get(path, b"")),
        )
        for path in sorted({*old, *new})
        if old.get(path) != new.get(path)
    ]


def _diff(path: str, old: bytes, new: bytes) -> str:
    if max(len(old), len(new)) > _LONGEST_DIFFED:
        return ""
    try:
        before, after = (decode_text(content).splitlines() for content in (old, new))
    except UnicodeDecodeError:
        return ""
    return "\n".join(difflib.unified_diff(before, after, path, path, lineterm=""))
