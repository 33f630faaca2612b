import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from deskhand import Project
from deskhand.db import open_database, wal_reset
from deskhand.project.review import review
from tests.support.projects import write_project
from tests.support.server import Server


@pytest.fixture
def affected(monkeypatch):
    monkeypatch.setattr(wal_reset, "is_affected", lambda: True)


def test_which_versions_have_the_fix():
    mended = [(3, 44, 6), (3, 44, 7), (3, 50, 7), (3, 51, 3), (3, 53, 0)]
    unmended = [(3, 40, 1), (3, 44, 5), (3, 45, 9), (3, 50, 6), (3, 51, 2)]
    assert list(filter(wal_reset.is_affected, mended + unmended)) == unmended


async def test_check_speaks_of_it_only_where_it_applies(affected, tmp_path, monkeypatch):
    folder = write_project(tmp_path, {})
    assert "WAL-reset" in (await review(folder)).notes[-1]
    assert wal_reset.notice("postgresql://host/shop") is None
    monkeypatch.setattr(wal_reset, "is_affected", lambda: False)
    assert "WAL-reset" not in str((await review(folder)).notes)


def test_serve_warns_once_if_this_python_is_affected(migrated_folder):
    with Server(write_project(migrated_folder, {})) as server:
        assert server.log.count("WAL-reset") == int(wal_reset.is_affected())


async def test_the_log_stays_small_and_is_checkpointed_under_the_lock(
    affected, sqlite_url, monkeypatch
):
    path, could_write, sizes = sqlite_url.removeprefix("sqlite:///"), [], []

    class Watched(wal_reset.Connection):
        def execute(self, sql, *parameters):
            if "wal_checkpoint" in sql:
                with closing(sqlite3.connect(path, timeout=0)) as rival:
                    try:
                        could_write.append(bool(rival.execute("BEGIN IMMEDIATE")))
                    except sqlite3.OperationalError:
                        could_write.append(False)
            return super().execute(sql, *parameters)

    monkeypatch.setattr(wal_reset, "Connection", Watched)
    async with await open_database(sqlite_url) as database:
        for n in range(40):
            sql = "INSERT INTO file_contents VALUES (1, ?, zeroblob(500000))"
            await database.execute(sql, str(n))
            sizes.append(Path(f"{path}-wal").stat().st_size)
        assert await database.fetch("PRAGMA integrity_check") == [("ok",)]
    assert 3 <= len(could_write) <= 5 and not any(could_write)
    assert max(sizes) < wal_reset.LOG_BYTES + 600_000


async def test_the_journal_of_a_run_starts_no_checkpoint(affected, migrated_folder):
    from dbos._dbos import _get_dbos_instance

    folder = write_project(migrated_folder, {"processes/p.yaml": "nodes: [stop: 1]"})
    async with Project.open(folder) as shop:
        await shop.run("p")
        with _get_dbos_instance()._sys_db.engine.connect() as connection:
            assert connection.exec_driver_sql("PRAGMA wal_autocheckpoint").scalar() == 0
