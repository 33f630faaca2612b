"""What each format version left on users' disks still opens, whole."""

import asyncio
import gzip
import json
import shutil

import pytest

from deskhand.backup import restore
from tests.backup import make_fixtures, sample, sample_2
from tests.backup.sample import FORMATS
from tests.support.projects import write_file

ASSERT_WHOLE = {"1": sample.assert_whole, "2": sample_2.assert_whole}

each_format = pytest.mark.parametrize(
    "kept", sorted(FORMATS.glob("[0-9]*")), ids=lambda kept: kept.name
)


async def assert_whole(folder, kept):
    await ASSERT_WHOLE[kept.name](folder, json.loads((kept / "known.json").read_text()))


@each_format
async def test_a_kept_folder_and_database_open(kept, tmp_path):
    shutil.copytree(kept / "folder", tmp_path, dirs_exist_ok=True)
    database = gzip.decompress((kept / "deskhand.db.gz").read_bytes())
    write_file(tmp_path / ".deskhand/deskhand.db", database)
    await assert_whole(tmp_path, kept)


@each_format
async def test_a_kept_backup_is_restored_into_a_folder_that_does_not_exist(kept, tmp_path):
    await asyncio.to_thread(restore, tmp_path / "new/shop", kept / "backup.zip")
    await assert_whole(tmp_path / "new/shop", kept)


@pytest.mark.slow
@each_format
async def test_a_kept_backup_is_restored_on_postgresql(kept, postgres, tmp_path):
    write_file(tmp_path / ".env", f"DESKHAND_DATABASE_URL={postgres.new_database()}")
    await asyncio.to_thread(restore, tmp_path, kept / "backup.zip")
    await assert_whole(tmp_path, kept)
    assert not (tmp_path / ".deskhand/deskhand.db").exists()


@pytest.mark.parametrize("name", make_fixtures.FILES)
async def test_a_kept_file_is_never_made_again(name, tmp_path):
    write_file(tmp_path / "kept" / name, "as released")
    with pytest.raises(SystemExit, match=f"already has {name}"):
        await make_fixtures.make(tmp_path / "scratch", tmp_path / "kept")
    assert [path.read_text() for path in (tmp_path / "kept").iterdir()] == ["as released"]
