"""Which database a folder uses, and which project in it. The name alone identifies the data."""

import contextlib
import logging
import secrets
from pathlib import Path

from deskhand.config.environment import Environment
from deskhand.config.folder import read_folder
from deskhand.db import Database, open_database
from deskhand.db.opening import sqlite_path
from deskhand.errors import InvalidArguments, InvalidProject, NotFound, suggestion
from deskhand.ids import checked_id
from deskhand.project.validation import load

log = logging.getLogger(__name__)

STATE_FOLDER = ".deskhand"


def database_url(folder: Path, environment: Environment) -> str:
    """Return the database's URL. A relative SQLite path starts at the project's folder."""
    url = environment.get("DESKHAND_DATABASE_URL", f"sqlite:///{STATE_FOLDER}/deskhand.db")
    path = sqlite_path(url, folder)
    return f"sqlite:///{path}" if path else url


async def find(database: Database, name: str) -> int | None:
    found = await database.fetch("SELECT id FROM projects WHERE name = ?", name)
    return found[0][0] if found else None


async def known(database: Database, name: str) -> int:
    if project := await find(database, checked_id("project", name)):
        return project
    names = [row[0] for row in await database.fetch("SELECT name FROM projects")]
    raise NotFound(
        f"The database has no project {name!r}. {suggestion(name, names)} "
        "Run 'deskhand publish' in its folder first."
    )


async def earlier_name(database: Database, folder: Path, name: str) -> str | None:
    """Return the other name under which this folder's data is stored, if there is one."""
    noted = _noted_name(folder)
    if noted is None and database.url.startswith(f"sqlite:///{folder / STATE_FOLDER}"):
        names = [row[0] for row in await database.fetch("SELECT name FROM projects")]
        noted = names[0] if names and name not in names else None
    return noted if noted and noted != name and await find(database, noted) else None


def name_changed(old: str, new: str) -> str:
    return (
        f"The name is now {new!r}, but this folder's data is stored under {old!r}. Change it back, "
        "run 'deskhand rename' to move the data to the new name, or 'deskhand rename --empty' "
        "to start with none."
    )


async def identify(database: Database, folder: Path, name: str) -> int:
    project = await find(database, name)
    if old := await earlier_name(database, folder, name):
        if project is None:
            raise InvalidProject(name_changed(old, name))
        log.warning("The name changed from %r: this is now the stored project %r.", old, name)
    project = project or await _create(database, name)
    note_name(folder, name)
    return project


async def accept_new_name(folder: Path, *, keep_data: bool) -> tuple[str, str]:
    """Accept the project's new name, and return the old name and the new."""
    name = load(read_folder(folder)).settings.name
    async with await open_database(database_url(folder, Environment.of_folder(folder))) as database:
        old = await earlier_name(database, folder, name)
        if old is None:
            raise InvalidArguments("The name has not changed. Edit it in deskhand.yaml first.")
        if await find(database, name):
            raise InvalidArguments(f"The database has a project {name!r}. Choose another name.")
        if keep_data:
            await database.execute("UPDATE projects SET name = ? WHERE name = ?", name, old)
        else:
            await _create(database, name)
    note_name(folder, name)
    return old, name


async def _create(database: Database, name: str) -> int:
    # The ids of runs are made from the project's, so a restore must keep it, in whichever database.
    # It is random in order to be free there.
    created = await database.execute(
        "INSERT INTO projects (id, name) VALUES (?, ?)"
        " ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING id",
        *(1 + secrets.randbelow(2**31 - 1), name),
    )
    return int(created[0][0])


def _noted_name(folder: Path) -> str | None:
    try:
        return (folder / STATE_FOLDER / "name").read_text("utf-8").strip() or None
    except (OSError, UnicodeDecodeError):
        return None


def note_name(folder: Path, name: str) -> None:
    if _noted_name(folder) != name:
        state = folder / STATE_FOLDER
        # A read-only folder works too, with its database elsewhere.
        with contextlib.suppress(OSError):
            state.mkdir(exist_ok=True)
            (state / ".gitignore").write_text("*\n")
            (state / "name").write_text(f"{name}\n", "utf-8")
