"""Restoring a backup: its rows in one transaction, and the files that the folder lacks."""

import asyncio
import filecmp
import logging
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from deskhand.backup import archive, rows
from deskhand.backup.archive import Manifest
from deskhand.config.environment import Environment
from deskhand.config.folder import SETTINGS_FILE
from deskhand.db import open_database
from deskhand.db.migrations import upgrade
from deskhand.db.opening import sqlite_path
from deskhand.errors import InvalidArguments, StorageUnavailable
from deskhand.processes.heartbeat import Heartbeat
from deskhand.project import identity
from deskhand.project.validation import Draft

log = logging.getLogger(__name__)

# Merely opening a project leaves rows in these. They are not worth a refusal.
_BOOKKEEPING = ("projects", "record_ledgers", "record_counts", "record_indexes", "workers")


def restore(folder: Path, file: Path, *, replace: bool = False) -> Manifest:
    """Restore a backup. Stored data is dropped only with `replace`, and no file is overwritten."""
    folder = folder.absolute()
    try:
        with TemporaryDirectory(prefix="deskhand-restore-") as scratch:
            manifest = archive.unpack(file, Path(scratch))
            _check_name(folder, manifest)
            backup_url = f"sqlite:///{Path(scratch, archive.DATABASE)}"
            upgrade(backup_url)
            url = asyncio.run(_prepare(folder, manifest))
            rows.make_journal_tables(url)
            draft = Path(scratch, archive.DRAFT)
            with (
                _files_added(draft, folder, manifest.files) as differing,
                rows.reading(backup_url) as backup,
                rows.writing(url) as target,
            ):
                tables = backup.tables()
                _make_room(target, tables, manifest, replace)
                target.copy_from(backup, tables, manifest.project_id)
    except OSError as error:
        raise StorageUnavailable(
            f"Nothing was restored. {error.filename or 'Writing failed'}: {error.strerror}. "
            "Check the permissions and the free space of the folder and of TMPDIR."
        ) from error
    identity.note_name(folder, manifest.project)
    log.info("The data is now in %s.", sqlite_path(url) or "PostgreSQL")
    if differing:
        log.warning("These differ from the backup's, and were kept: %s.", ", ".join(differing))
    return manifest


def _check_name(folder: Path, manifest: Manifest) -> None:
    if (folder / SETTINGS_FILE).exists() and (name := Draft(folder).name) != manifest.project:
        raise InvalidArguments(
            f"The backup is of {manifest.project!r}, but {folder} holds the project {name!r}. "
            "Restore it into an empty folder: deskhand -C FOLDER restore FILE."
        )


async def _prepare(folder: Path, manifest: Manifest) -> str:
    """Make or upgrade the tables, see that no server uses the project, and give the URL."""
    url = identity.database_url(folder, Environment.of_folder(folder))
    async with await open_database(url) as database:
        if project := await identity.find(database, manifest.project):
            onlooker = Heartbeat(database, project, queue="")
            living, _ = await onlooker.living_and_dead()
            if living - {onlooker.id}:
                raise InvalidArguments(
                    f"A server or a worker is running {manifest.project!r}. Stop it, then restore."
                )
        return database.url


def _make_room(
    target: rows.Session, tables: list[rows.Table], manifest: Manifest, replace: bool
) -> None:
    name = manifest.project
    sql = "SELECT id, name FROM projects WHERE name = :name OR id = :id"
    for project, its_name in target.execute(sql, name=name, id=manifest.project_id):
        if its_name != name:
            raise InvalidArguments(
                f"In this database the project was renamed to {its_name!r}. Give it the name "
                f"{name!r} again with 'deskhand rename', or restore into another database."
            )
        # With the ledger locked, no record is written between the look and the deletion.
        target.execute("UPDATE record_ledgers SET bytes = bytes WHERE project = :id", id=project)
        present = [table for table in tables if target.columns(table)]
        data = (table for table in present if table.name not in _BOOKKEEPING)
        if not replace and any(target.has_rows(table, project) for table in data):
            raise InvalidArguments(
                f"The database already holds data of {name!r}, so nothing was restored. To drop "
                "that data and put the backup in its place, add --replace."
            )
        for table in reversed(present):
            target.delete(table, project)


@contextmanager
def _files_added(draft: Path, folder: Path, names: list[str]) -> Iterator[list[str]]:
    """Add the missing files, and yield the names of those that differ. A failure undoes it."""
    differing = []
    with ExitStack() as undo:
        for name in names:
            path = folder / name
            if path.exists() or path.is_symlink():
                if not (path.is_file() and filecmp.cmp(path, draft / name, shallow=False)):
                    differing.append(name)
                continue
            for parent in reversed(path.parents):
                if not parent.exists():
                    parent.mkdir()
                    undo.callback(parent.rmdir)
            # A file gets its own name only when it is whole, since a second try would keep it.
            partial = path.with_name(".deskhand-restoring")
            undo.callback(partial.unlink, missing_ok=True)
            shutil.copyfile(draft / name, partial)
            undo.callback(partial.rename(path).unlink)
        yield differing
        undo.pop_all()
