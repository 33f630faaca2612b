"""Makes the kept database and backup of today's format: python -m tests.backup.make_fixtures

Those of a released format are never made again, since they stand for what users have.
"""

import asyncio
import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from deskhand.backup import back_up
from tests.backup.sample import FOLDER, running_shop


async def make(scratch, kept):
    async with running_shop(scratch) as known:
        await asyncio.to_thread(back_up, scratch, scratch / "backup.zip")
        with (
            closing(sqlite3.connect(scratch / ".deskhand/deskhand.db")) as live,
            closing(sqlite3.connect(scratch / "copy.db", isolation_level=None)) as copy,
        ):
            live.backup(copy)
            # To a machine whose clock is behind this one's, a heartbeat would look alive.
            copy.execute("DELETE FROM workers")
    (kept / "backup.zip").write_bytes((scratch / "backup.zip").read_bytes())
    (kept / "deskhand.db.gz").write_bytes(gzip.compress((scratch / "copy.db").read_bytes()))
    (kept / "known.json").write_text(json.dumps(known, indent=2) + "\n")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        asyncio.run(make(Path(scratch), FOLDER.parent))
