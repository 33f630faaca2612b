import asyncio
import json
import os
import random
import sqlite3
import tracemalloc
import zipfile
from contextlib import closing

import pytest
import sqlalchemy as sa

from deskhand import Project, backup
from deskhand.backup import archive, rows
from deskhand.db import open_database
from deskhand.db.migrations import engine_for, upgrade
from deskhand.errors import InvalidFile
from deskhand.project.identity import accept_new_name
from tests.backup.sample import FOLDER, assert_whole, open_shop, running_shop
from tests.support.projects import deskhand, refused, write_file, write_project
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

KEPT = FOLDER.parent / "backup.zip"
URL = "DESKHAND_DATABASE_URL"


async def back_up(folder, file):
    await asyncio.to_thread(backup.back_up, folder, file)


async def restore(folder, file, **options):
    await asyncio.to_thread(backup.restore, folder, file, **options)


def on(url, folder):
    write_file(folder / ".env", f"{URL}={url}")
    return folder


def files_in(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and not {".deskhand", ".env", "__pycache__"} & set(path.parts)
    }


def everything_in(url):
    """Each of Deskhand's tables that has rows, and the journals' steps."""
    with engine_for(url.replace("postgresql:", "postgresql+psycopg:")).connect() as connection:
        tables = sa.MetaData()
        for schema in {None, "dbos"} & {None, *sa.inspect(connection).get_schema_names()}:
            tables.reflect(connection, schema)
        return {
            table.name: found
            for table in tables.sorted_tables
            if table.name in ("projects", "operation_outputs") or "project" in table.columns
            if table.name != "workers"
            if (
                found := sorted(
                    repr(sorted(r._mapping.items())) for r in connection.execute(table.select())
                )
            )
        }


async def shop_with(folder, value, name="shop"):
    write_project(folder, {"deskhand.yaml": {"name": name}})
    async with Project.open(folder) as shop:
        await shop.records.set("notes", "n", value)
    return folder


async def note_in(folder):
    async with Project.open(folder) as shop:
        return (await shop.records.get("notes", "n")).value


async def test_a_running_project_moves_whole_to_the_other_database(
    database_url, postgres, tmp_path
):
    other = postgres.new_database() if "sqlite" in database_url else f"sqlite:///{tmp_path}/new.db"
    old, new, file = on(database_url, tmp_path / "old"), on(other, tmp_path / "new"), tmp_path / "b"
    async with running_shop(old) as known:
        # A run notes its slow node after a while, which must not fall between the two readings.
        await eventually(lambda: "started_at" in str(everything_in(database_url)["runs"]))
        await back_up(old, file)
        before = everything_in(database_url)
    await restore(new, file)
    assert everything_in(other) == before
    assert files_in(new) == files_in(old)
    await assert_whole(new, known)


async def test_every_table_is_a_projects_and_so_is_copied(tmp_path):
    upgrade(url := f"sqlite:///{tmp_path}/new.db")
    with rows.reading(url) as session:
        copied = {table.name for table in session.tables()}
    assert set(sa.inspect(engine_for(url)).get_table_names()) - copied == {"deskhand_schema"}


async def test_a_write_during_the_backup_does_not_wait_and_is_in_no_table_of_it(
    database_url, tmp_path, monkeypatch
):
    folder = await shop_with(on(database_url, tmp_path / "old"), 1)
    before, loop, read = everything_in(database_url), asyncio.get_running_loop(), rows.Session._read
    async with Project.open(folder) as shop:

        def after_a_write(session, sql):
            writing = shop.records.set("notes", sql[-100:], 2)
            asyncio.run_coroutine_threadsafe(writing, loop).result()
            return read(session, sql)

        with monkeypatch.context() as patch:
            patch.setattr(rows.Session, "_read", after_a_write)
            await back_up(folder, tmp_path / "b")
        assert await shop.records.count("notes") > 10
    await restore(tmp_path / "new", tmp_path / "b")
    assert everything_in(f"sqlite:///{tmp_path}/new/.deskhand/deskhand.db") == before


async def test_projects_that_share_a_database_stay_apart(postgresql_url, tmp_path):
    url = postgresql_url
    clinic = on(url, tmp_path / "clinic")
    write_file(clinic / "processes/p.yaml", "nodes: [approval: {question: Confidential}]")
    async with Project.open(await shop_with(clinic, "Confidential", "clinic")) as project:
        await project.run("p")
    before = everything_in(url)

    shop = on(url, tmp_path / "shop")
    await restore(shop, KEPT)
    await back_up(shop, tmp_path / "b")
    assert b"Confidential" not in zipfile.ZipFile(tmp_path / "b").read(archive.DATABASE)
    async with open_shop(shop) as project:
        await project.erase_customer("anna")
    await restore(shop, tmp_path / "b", replace=True)

    after = everything_in(url)
    assert all(set(found) <= set(after[table]) for table, found in before.items())
    await assert_whole(shop, json.loads((FOLDER.parent / "known.json").read_text()))


async def test_data_is_replaced_only_when_asked_and_then_wholly_or_not_at_all(
    database_url, tmp_path
):
    folder = await shop_with(on(database_url, tmp_path / "shop"), "mine")
    before = everything_in(database_url), sorted(folder.rglob("[!.]*"))
    with refused("invalid_arguments", "add --replace"):
        await restore(folder, KEPT)
    assert (everything_in(database_url), sorted(folder.rglob("[!.]*"))) == before

    async with await open_database(database_url) as database:
        await database.execute("CREATE UNIQUE INDEX too_strict ON runs (project)")
        with refused("storage_unavailable", "Cannot copy"):
            await restore(folder, KEPT, replace=True)
        assert (everything_in(database_url), sorted(folder.rglob("[!.]*"))) == before
        await database.execute("DROP INDEX too_strict")

    await restore(folder, KEPT, replace=True)
    async with open_shop(folder) as shop:
        assert await shop.records.get("notes", "n") is None
        assert await shop.records.get("orders", "1001")


async def test_a_project_that_runs_was_renamed_or_is_another_is_not_restored_over(tmp_path):
    folder, file = await shop_with(tmp_path / "shop", 1), tmp_path / "b"
    await back_up(folder, file)
    async with Project.open(folder) as shop:
        await shop.records.set("notes", "n", 2)
        await shop.runs.heartbeat()
        with refused("invalid_arguments", "Stop it"):
            await restore(folder, file, replace=True)
    write_file(folder / "deskhand.yaml", "name: store")
    with refused("invalid_project", "stored under 'shop'"):
        await back_up(folder, file)
    await accept_new_name(folder, keep_data=True)
    with refused("invalid_arguments", "holds the project 'store'"):
        await restore(folder, file, replace=True)
    with refused("invalid_arguments", "renamed to 'store'"):
        same_database = f"sqlite:///{folder}/.deskhand/deskhand.db"
        await restore(on(same_database, tmp_path / "new"), file, replace=True)
    assert await note_in(folder) == 2


async def test_a_backup_replaces_only_a_backup_of_its_project(tmp_path):
    folder, file = await shop_with(tmp_path / "shop", 1), tmp_path / "b"
    write_file(file, KEPT.read_bytes())
    for taken in (file, folder / ".deskhand/deskhand.db", folder / "deskhand.yaml", folder):
        with refused("invalid_arguments", "no backup of this project"):
            await back_up(folder, taken)
    with refused("invalid_arguments", "Agents can read"):
        await back_up(folder, folder / "files/b.zip")
    with refused("invalid_arguments", "missing: No such file"):
        await back_up(folder, tmp_path / "missing/b.zip")
    with refused("invalid_arguments", "Nothing is stored"):
        await back_up(write_project(tmp_path / "unused", {}), tmp_path / "c")

    file.unlink()
    await back_up(folder, file)
    await back_up(await shop_with(folder, 2), file)
    await restore(tmp_path / "new", file)
    assert await note_in(tmp_path / "new") == 2


async def test_an_older_schema_is_backed_up_as_it_is_and_upgraded_when_restored(tmp_path):
    upgrade(url := f"sqlite:///{tmp_path}/old.db", "0001")
    with closing(sqlite3.connect(tmp_path / "old.db", isolation_level=None)) as old:
        old.execute("INSERT INTO projects VALUES (7, 'shop')")
        old.execute(
            "INSERT INTO records VALUES (7, 'notes', 'n', 1, 0, 0, 9e999, NULL, NULL, 0, NULL, 1,"
            " 2, '5')"
        )
        await back_up(write_project(on(url, tmp_path / "old"), {}), tmp_path / "b")
        assert old.execute("SELECT * FROM deskhand_schema").fetchall() == [("0001",)]
    await restore(tmp_path / "new", tmp_path / "b")
    assert await note_in(tmp_path / "new") == 5


def with_manifest(path, **changes):
    with zipfile.ZipFile(KEPT) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            is_manifest = name == "deskhand-backup.json"
            new.writestr(
                name, json.dumps(json.loads(content) | changes) if is_manifest else content
            )


def another_archive(path):
    with zipfile.ZipFile(path, "w") as new:
        new.writestr("notes.txt", "Hello")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.mkdir(), "Is a directory"),
        (lambda path: path.touch(), "is empty"),
        (os.mkfifo, "is a pipe"),
        (lambda path: path.write_text("key,value\n"), "not a Deskhand backup"),
        (another_archive, "not a Deskhand backup"),
        (lambda path: path.write_bytes(KEPT.read_bytes()[:-1]), "damaged or cut off"),
        (lambda path: with_manifest(path, files=["../deskhand.db"]), "damaged"),
        (lambda path: with_manifest(path, format=99, files=0, release="9.0"), r"newer .*\(9.0\)"),
        (lambda path: with_manifest(path, database_schema="9999"), "newer Deskhand"),
    ],
)
async def test_an_unusable_file_is_named_as_such_before_anything_is_made(make, message, tmp_path):
    make(tmp_path / "b")
    with refused("invalid_file", message):
        await restore(tmp_path / "new", tmp_path / "b")
    assert not (tmp_path / "new").exists()


def test_a_wrong_bit_is_either_noticed_or_in_a_place_that_does_not_matter(tmp_path):
    whole, pick, noticed = KEPT.read_bytes(), random.Random(1), 0
    manifest = archive.unpack(KEPT, tmp_path / "whole")
    for n in range(300):
        damaged = bytearray(whole)
        # Half of them in the archive's directory, which has no checksum.
        damaged[-pick.randint(1, 700 if n % 2 else len(whole))] ^= 1 << pick.randrange(8)
        (tmp_path / "b").write_bytes(damaged)
        try:
            assert archive.unpack(tmp_path / "b", tmp_path / "out") == manifest
            assert files_in(tmp_path / "out") == files_in(tmp_path / "whole")
        except InvalidFile:
            noticed += 1
    assert noticed > 150


async def test_memory_does_not_grow_with_the_project(postgresql_url, tmp_path):
    folder = await shop_with(on(postgresql_url, tmp_path / "shop"), 1)
    async with Project.open(folder) as shop:
        await asyncio.gather(*(shop.records.set("big", str(n), "x" * 200_000) for n in range(80)))
    tracemalloc.start()
    try:
        await back_up(folder, tmp_path / "b")
        await restore(folder, tmp_path / "b", replace=True)
        assert tracemalloc.get_traced_memory()[1] < 8_000_000
    finally:
        tracemalloc.stop()


async def test_the_commands_bring_back_a_lost_database_and_keep_later_edits(tmp_path):
    folder = write_project(tmp_path / "shop", {"files/a.txt": "old", "files/b.txt": "b"})
    write_file(folder / ".env", "SOME_KEY=hunter2")
    file = tmp_path / "50% off? 🍵" / "shop.zip"
    file.parent.mkdir()
    assert deskhand(await shop_with(folder, 1), "backup", file).returncode == 0
    assert (list(file.parent.iterdir()), file.stat().st_mode & 0o777) == ([file], 0o600)
    assert not any(".env" in name for name in zipfile.ZipFile(file).namelist())

    (folder / ".deskhand/deskhand.db").unlink()
    (folder / "files/b.txt").unlink()
    write_file(folder / "files/a.txt", "new")
    async with Project.open(folder) as shop:
        assert await shop.records.get("notes", "n") is None
    restored = deskhand(folder, "restore", file)
    assert (restored.returncode, await note_in(folder)) == (0, 1)
    assert "were kept: files/a.txt." in restored.stderr
    assert files_in(folder / "files") == {"a.txt": b"new", "b.txt": b"b"}
    again = deskhand(folder, "restore", file)
    assert (again.returncode, json.loads(again.stderr)["error"]["code"]) == (1, "invalid_arguments")


async def test_a_newer_database_is_refused_and_left_untouched(database_url, tmp_path):
    folder = await shop_with(on(database_url, tmp_path / "shop"), 1)
    async with await open_database(database_url) as database:
        await database.execute("UPDATE deskhand_schema SET version_num = '9999'")
    before = everything_in(database_url), files_in(tmp_path)
    for attempt in (
        lambda: note_in(folder),
        lambda: back_up(folder, tmp_path / "b"),
        lambda: restore(folder, KEPT, replace=True),
        lambda: asyncio.to_thread(upgrade, database.url),
    ):
        with refused("storage_unavailable", "newer Deskhand"):
            await attempt()
    assert (everything_in(database_url), files_in(tmp_path)) == before
