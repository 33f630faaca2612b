"""A throwaway PostgreSQL cluster, made from the installed binaries."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg


def find_binaries():
    debian = sorted(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda p: float(p.parts[4])
    )
    initdb = debian[-1] if debian else shutil.which("initdb")
    return Path(initdb).resolve().parent if initdb else None


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def _folder_in_memory():
    """Return a folder in memory if there is one with room. A database is hundreds of files."""
    memory = Path("/dev/shm")
    return memory if os.access(memory, os.W_OK) and shutil.disk_usage(memory).free > 2**32 else None


class Cluster:
    def __init__(self, binaries, *, synced=True):
        """An unsynced cluster still outlives a crash of its own, but not one of the machine."""
        self._synced = synced
        self.binaries = binaries
        self.port = free_port()
        parent = None if synced else _folder_in_memory()
        self.folder = Path(tempfile.mkdtemp(prefix="deskhand-pg-", dir=parent))
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "-U", "deskhand", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")

    def _run(self, program, *arguments):
        command = [self.binaries / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, capture_output=True)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -N 300 -c fsync={self._synced}"
        self._run("pg_ctl", "-w", "-l", self.folder / "log", "-o", options, "start")

    def stop(self):
        self._run("pg_ctl", "-w", "-m", "immediate", "stop")

    def url(self, database):
        return f"postgresql://deskhand@127.0.0.1:{self.port}/{database}"

    def new_database(self, like="template1"):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            # Copying files costs half of what logging each page does, unless they must be synced.
            by_files = not self._synced and connection.info.server_version >= 150_000
            strategy = "STRATEGY FILE_COPY" if by_files else ""
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {like} {strategy}")
        return self.url(name)

    def drop(self, url):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)
