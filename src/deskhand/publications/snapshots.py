"""A snapshot is named by its contents, and each content is stored once."""

import difflib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256

from deskhand.config.files import decode_text
from deskhand.config.secrets import masked
from deskhand.errors import NotFound
from deskhand.records import Store

_LONGEST_DIFFED = 200_000
_PRUNED = "That version of the project's files was pruned. Use the live publication."


@dataclass(frozen=True)
class FileChange:
    path: str
    change: str
    """This is `added`, `changed` or `removed`."""
    diff: str
    """This is empty for a file that is not text, or is long."""


class Snapshots:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._database = store.database
        self._project = store.project

    async def save(self, files: Mapping[str, bytes]) -> str:
        """Store the files, and return their snapshot's id. Its grace period begins anew."""
        hashes = {path: sha256(content).hexdigest() for path, content in files.items()}
        listing = json.dumps(hashes, sort_keys=True)
        snapshot = sha256(listing.encode()).hexdigest()
        # The listing goes first, since pruning removes any content that no snapshot lists.
        async with self._store.locked() as ledger:
            await ledger.transaction.execute(
                "INSERT INTO snapshots (project, id, hashes, used_at) VALUES (?, ?, ?, ?)"
                " ON CONFLICT (project, id) DO UPDATE SET used_at = excluded.used_at",
                *(self._project, snapshot, listing, ledger.now),
            )
        # Each file has its own transaction, so that no writer waits long.
        for path, digest in hashes.items():
            sql = "SELECT 1 FROM file_contents WHERE project = ? AND hash = ?"
            if not await self._database.fetch(sql, self._project, digest):
                await self._database.execute(
                    "INSERT INTO file_contents VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                    *(self._project, digest, files[path]),
                )
        return snapshot

    async def hashes(self, snapshot: str) -> dict[str, str]:
        """Return each file's hash by its path."""
        found = await self._database.fetch(
            "SELECT hashes FROM snapshots WHERE project = ? AND id = ?", self._project, snapshot
        )
        if not found:
            raise NotFound(_PRUNED)
        return dict(json.loads(found[0][0]))

    async def content(self, digest: str) -> bytes:
        found = await self._database.scan(
            "SELECT content FROM file_contents WHERE project = ? AND hash = ?",
            *(self._project, digest),
        )
        if not found:
            raise NotFound(_PRUNED)
        return bytes(found[0][0])

    async def files(self, snapshot: str, *, without: str | None = None) -> dict[str, bytes]:
        """Return each file's content by its path. `without` names a folder to leave out."""
        return {
            path: await self.content(digest)
            for path, digest in (await self.hashes(snapshot)).items()
            if without is None or not path.startswith(f"{without}/")
        }


def compare(
    old: Mapping[str, bytes], new: Mapping[str, bytes], *, mask_secrets: bool = False
) -> list[FileChange]:
    return [
        FileChange(
            path,
            "added" if path not in old else "removed" if path not in new else "changed",
            _diff(path, old.get(path, b""), new.get(path, b""), mask_secrets),
        )
        for path in sorted({*old, *new})
        if old.get(path) != new.get(path)
    ]


def _diff(path: str, old: bytes, new: bytes, mask_secrets: bool) -> str:
    # A PDF may be plain ASCII, but its lines tell a person nothing.
    if max(len(old), len(new)) > _LONGEST_DIFFED or path.lower().endswith(".pdf"):
        return ""
    try:
        texts = [decode_text(content) for content in (old, new)]
    except UnicodeDecodeError:
        return ""
    before, after = ((masked(path, text) if mask_secrets else text).splitlines() for text in texts)
    return "\n".join(difflib.unified_diff(before, after, path, path, lineterm=""))
