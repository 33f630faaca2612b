"""Making a backup. The database is only read, and not even upgraded."""

import asyncio
import contextlib
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from deskhand.backup import archive, rows
from deskhand.backup.archive import Manifest
from deskhand.config.environment import Environment
from deskhand.config.folder import FILES_FOLDER, attachment_paths, read_scenarios
from deskhand.db.migrations import upgrade
from deskhand.db.opening import connect, schema_of, sqlite_path
from deskhand.errors import InvalidArguments, InvalidFile, InvalidProject, StorageUnavailable
from deskhand.project import identity
from deskhand.project.validation import Draft


def back_up(folder: Path, file: Path) -> Manifest:
    """Write a backup, which appears only once it is whole. It may replace an earlier one."""
    folder, file = folder.absolute(), file.resolve()
    draft = Draft(folder)
    url, schema, project = asyncio.run(_locate(folder, draft.name))
    try:
        _check_destination(file, folder, project)
        names = [*draft.files, *read_scenarios(folder)]
        files = {name: folder / name for name in names} | attachment_paths(folder)
        _check_names(list(files))
        manifest = Manifest(
            database_schema=schema,
            release=version("deskhand"),
            project=draft.name,
            project_id=project,
            made_at=datetime.now(UTC),
            files=list(files),
        )
        # Work beside the file, where there is room and the result can be moved in one step.
        with TemporaryDirectory(prefix=".deskhand-backup-", dir=file.parent) as scratch:
            database, whole = Path(scratch, archive.DATABASE), Path(scratch, "backup")
            _copy_out(url, f"sqlite:///{database}", manifest)
            archive.write(whole, manifest, database, files)
            whole.replace(file)
    except OSError as error:
        unread = error.filename and ".deskhand-backup-" not in str(error.filename)
        raise InvalidArguments(
            f"No backup was made. {error.filename if unread else file.parent}: {error.strerror}."
        ) from error
    return manifest


async def _locate(folder: Path, name: str) -> tuple[str, str, int]:
    """Return the database's URL and schema, and the project's id."""
    url = identity.database_url(folder, Environment.of_folder(folder))
    if (path := sqlite_path(url)) is None or path.exists():
        async with await connect(url) as database:
            if schema := await schema_of(database):
                if project := await identity.find(database, name):
                    return database.url, schema, project
                if old := await identity.earlier_name(database, folder, name):
                    raise InvalidProject(identity.name_changed(old, name))
    # An empty backup would hide the mistake until it was needed.
    raise InvalidArguments(
        f"Nothing is stored for {name!r} in {path or 'this PostgreSQL database'}, so no backup "
        "was made. If its data is elsewhere, set DESKHAND_DATABASE_URL."
    )


def _check_destination(file: Path, folder: Path, project: int) -> None:
    if file.is_relative_to((folder / FILES_FOLDER).resolve()):
        raise InvalidArguments("Agents can read what is in files/. Put the backup elsewhere.")
    if not file.exists() or (file.is_file() and not file.stat().st_size):
        return
    with contextlib.suppress(InvalidFile):
        if file.is_file() and archive.manifest_of(file).project_id == project:
            return
    raise InvalidArguments(f"{file} exists, and is no backup of this project. Name another file.")


def _check_names(names: list[str]) -> None:
    for name in names:
        try:
            name.encode()
        except UnicodeEncodeError:
            raise InvalidArguments(f"The name {name!a} is not UTF-8. Rename the file.") from None


def _copy_out(source_url: str, url: str, manifest: Manifest) -> None:
    upgrade(url, manifest.database_schema)
    rows.make_journal_tables(url)
    with rows.writing(url) as backup, rows.reading(source_url) as source:
        [(schema,)] = source.execute("SELECT version_num FROM deskhand_schema")
        if schema != manifest.database_schema:
            raise StorageUnavailable("The database was upgraded just now. Back it up again.")
        backup.copy_from(source, backup.tables(), manifest.project_id)
