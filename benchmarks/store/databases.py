"""Throwaway databases, and projects on them."""

import contextlib
import tempfile
from pathlib import Path

from deskhand import Project
from tests.support.postgres import Cluster, find_binaries
from tests.support.projects import write_project

NAMES = {"sqlite": "SQLite", "postgresql": "PostgreSQL"}


class Databases(contextlib.ExitStack):
    """Of one kind. All that it made goes when it closes."""

    def __init__(self, kind):
        super().__init__()
        self.name = NAMES[kind]
        self._cluster = kind == "postgresql" and self.enter_context(Cluster(find_binaries()))

    def _new_folder(self):
        return Path(self.enter_context(tempfile.TemporaryDirectory()))

    def new_url(self):
        if self._cluster:
            return self._cluster.new_database()
        return f"sqlite:///{self._new_folder()}/data.db"

    def new_folder(self, files):
        return write_project(self._new_folder(), files)

    def new_project(self, files=None, **env):
        """With history as by default, and a quota that leaves room above a million records."""
        settings = {"name": "shop", "data": {"quota": {"records": 2_000_000}}}
        folder = self.new_folder({"deskhand.yaml": settings, **(files or {})})
        return Project.open(folder, env={"DESKHAND_DATABASE_URL": self.new_url(), **env})
