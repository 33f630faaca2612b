"""Makes the kept database and backup of today's format: python -m tests.backup.make_fixtures

It never replaces a file, since those of a released format stand for what users have.
"""

import asyncio
import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from deskhand.backup import back_up
from tests.backup.sample import NOW
from tests.backup.sample_2 import FOLDER, running_shop

FILES = ("backup.zip", "deskhand.db.gz", "known.json")


async def make(scratch, kept):
    if existing := [name for name in FILES if (kept / name).exists()]:
        raise SystemExit(
            f"{kept} already has {', '.join(existing)}. If that format is released, add a folder "
            "for the next one. If it is not, delete these files first."
        )
    async with running_shop(scratch) as known:
        await asyncio.to_thread(_copy, scratch)
    (kept / "backup.zip").write_bytes((scratch / "backup.zip").read_bytes())
    (kept / "deskhand.db.gz").write_bytes(gzip.compress((scratch / "copy.db").read_bytes()))
    (kept / "known.json").write_text(json.dumps(known, indent=2) + "\n")


def _copy(scratch):
    with (
        closing(sqlite3.connect(scratch / ".deskhand/deskhand.db", isolation_level=None)) as live,
        closing(sqlite3.connect(scratch / "copy.db", isolation_level=None)) as copy,
    ):
        # These follow the wall clock. To a machine whose clock is behind this one's, a run would
        # not be due yet, an answer would come before its question, and a heartbeat would be alive.
        live.execute("UPDATE confirmations SET shown_at = ?", [NOW.timestamp()])
        live.execute("UPDATE runs SET created_at = ? + rowid", [NOW.timestamp()])
        back_up(scratch, scratch / "backup.zip")
        live.backup(copy)
        copy.execute("DELETE FROM workers")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        asyncio.run(make(Path(scratch), FOLDER.parent))
