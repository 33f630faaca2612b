"""What each format version left on users' disks still opens, whole."""

import asyncio
import gzip
import json
import shutil

import pytest

from deskhand.backup import restore
from tests.backup.sample import FOLDER, FORMATS, assert_whole
from tests.support.projects import write_file

pytestmark = pytest.mark.parametrize(
    "kept", sorted({*FORMATS.glob("[0-9]*"), FOLDER.parent}), ids=lambda kept: kept.name
)


def known_of(kept):
    return json.loads((kept / "known.json").read_text())


async def test_a_kept_folder_and_database_open(kept, tmp_path):
    shutil.copytree(kept / "folder", tmp_path, dirs_exist_ok=True)
    database = gzip.decompress((kept / "deskhand.db.gz").read_bytes())
    write_file(tmp_path / ".deskhand/deskhand.db", database)
    await assert_whole(tmp_path, known_of(kept))


async def test_a_kept_backup_is_restored_into_a_folder_that_does_not_exist(kept, tmp_path):
    await asyncio.to_thread(restore, tmp_path / "new/shop", kept / "backup.zip")
    await assert_whole(tmp_path / "new/shop", known_of(kept))
