"""The real `deskhand serve`, in a process of its own.

with Server(folder) as server:
    server.client("admin").get("/api/projects/shop/collections")
"""

import os
import re
import subprocess
import tempfile
import time

import httpx2

from tests.support.forking import Forked
from tests.support.postgres import free_port
from tests.support.projects import COMMAND, deskhand


class Server:
    def __init__(self, folder, *arguments, port=None, **env):
        self.folder, self.arguments, self.env = folder, arguments, env
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._clients = {}

    def start(self):
        command = [*COMMAND, "serve", "--port", str(self.port), *self.arguments]
        options = {"cwd": self.folder, "env": os.environ | self.env, "stderr": self._log}
        if "PYTEST_VERSION" in os.environ:
            self.process = Forked(command[1:], **options)
        else:
            # A benchmark measures memory and speed, so its server starts as a user's does.
            self.process = subprocess.Popen(command, **options)
        deadline = time.monotonic() + 120
        # All tries share a client, since making one takes the CPU that the server needs.
        with httpx2.Client(timeout=120) as client:
            while True:
                try:
                    return client.get(f"{self.url}/readyz").raise_for_status()
                except httpx2.TransportError:
                    assert self.process.poll() is None and time.monotonic() < deadline, self.log
                    time.sleep(0.02)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """Send SIGTERM, and return the exit code."""
        self.process.terminate()
        return self.process.wait(60)

    @property
    def log(self):
        return os.pread(self._log.fileno(), 10**7, 0).decode()

    @property
    def first_link(self):
        """Return the link to the console that the server printed."""
        return re.search(r"http://\S+/console/welcome\S+", self.log)[0]

    def token(self, role, *options):
        made = deskhand(
            self.folder, "token", "create", "--role", role, *options, *self.arguments, **self.env
        )
        assert made.returncode == 0, made.stderr
        return made.stdout.strip()

    def client(self, role=None, *options):
        """Return a client with a token of that role, or with no token."""
        if (role, options) not in self._clients:
            headers = {"Authorization": f"Bearer {self.token(role, *options)}"} if role else {}
            client = httpx2.Client(base_url=self.url, headers=headers, timeout=60)
            self._clients[role, options] = client
        return self._clients[role, options]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        for client in self._clients.values():
            client.close()
        self.kill()
        # pytest shows this when a test fails.
        print(self.log)
        self._log.close()
