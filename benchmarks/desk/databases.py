"""A project with a filled database, in a folder that a later run can use again."""

import asyncio
import shutil
from contextlib import contextmanager

import psycopg

from benchmarks.desk.filling import fill
from deskhand import Project
from deskhand.backup import rows
from deskhand.db.migrations import upgrade
from tests.support.postgres import Cluster, find_binaries, free_port
from tests.support.projects import write_project

_FILES = {
    "deskhand.yaml": {"name": "shop", "timezone": "Asia/Bangkok"},
    "agents/clerk.yaml": {"instructions": "Help.", "model": "ollama:unused", "handoff": True},
}


async def _create(project, url):
    async with Project.open(project, env={"DESKHAND_DATABASE_URL": url}):
        pass


def project_in(folder):
    return write_project(folder / "project", _FILES)


def sqlite(folder, count):
    """Return the URL of the filled file. A fill that was cut short is begun again."""
    path, partial = folder / f"{count}.db", folder / "partial"
    if not path.exists():
        shutil.rmtree(partial, ignore_errors=True)
        asyncio.run(_create(project_in(folder), f"sqlite:///{partial / path.name}"))
        fill(partial / path.name, count)
        (partial / path.name).rename(path)
    return f"sqlite:///{path}"


class _KeptCluster(Cluster):
    def __init__(self, folder):
        super().__init__(find_binaries())
        if folder.exists():
            shutil.rmtree(self.folder)
        else:
            self.folder.rename(folder)
        self.folder, self.port = folder, free_port()

    def __exit__(self, *error):
        self._run("pg_ctl", "-w", "-m", "fast", "stop")


@contextmanager
def postgresql(folder, count):
    """Give the URL of a copy of the SQLite file, made as a restore makes it."""
    source, name = sqlite(folder, count), f"desk_{count}"
    with (
        _KeptCluster(folder / "postgresql") as cluster,
        psycopg.connect(cluster.url("postgres"), autocommit=True) as admin,
    ):
        if not admin.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).fetchall():
            url = cluster.new_database()
            _copy(source, url.replace("postgresql", "postgresql+psycopg", 1))
            with psycopg.connect(url, autocommit=True) as copy:
                # On a server in use, autovacuum has done this.
                copy.execute("VACUUM ANALYZE")
            admin.execute(f"ALTER DATABASE {url.rpartition('/')[2]} RENAME TO {name}")
        yield cluster.url(name)


def _copy(source_url, target_url):
    for url in (source_url, target_url):
        upgrade(url)
    with rows.reading(source_url) as source, rows.writing(target_url) as target:
        [(project,)] = source.execute("SELECT id FROM projects")
        target.copy_from(source, [each for each in source.tables() if not each.is_journal], project)
