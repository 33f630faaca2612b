"""Two replicas over a throwaway PostgreSQL, and the faults that befall them."""

import asyncio
import contextlib
import signal
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import psycopg

from benchmarks.faults import shop
from tests.support.model_server import ModelServer
from tests.support.postgres import Cluster, find_binaries
from tests.support.projects import deskhand, write_project
from tests.support.server import Server
from tests.support.telegram import BotApi

_TAKEOVER_SECONDS = 45
_EXECUTED_BY = "SELECT runs.id FROM runs JOIN workers ON workers.id = worker WHERE pid = %s"
_LEFT_LYING = (
    "SELECT runs.id FROM runs LEFT JOIN workers ON workers.id = worker WHERE runs.id = ANY(%s)"
    " AND status IN ('queued', 'running') AND coalesce(pid = %s, true)"
)


@contextlib.contextmanager
def installed(quota):
    with contextlib.ExitStack() as stack:
        if not (binaries := find_binaries()):
            raise SystemExit("This needs PostgreSQL's server programs. Install them first.")
        cluster = stack.enter_context(Cluster(binaries))
        model = stack.enter_context(ModelServer(otherwise=shop.clerk))
        echo = stack.enter_context(ModelServer(otherwise=shop.echo))
        bot = stack.enter_context(BotApi())
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        env = {"DESKHAND_DATABASE_URL": cluster.new_database()}
        write_project(folder, shop.files(model.setting, echo.setting, bot.url, quota))
        if (published := deskhand(folder, "publish", **env)).returncode:
            raise SystemExit(published.stderr)
        replicas = [Server(folder, **env) for _ in range(2)]
        for replica in replicas:
            stack.callback(lambda replica=replica: hasattr(replica, "process") and replica.kill())
            replica.start()
        yield Installation(cluster, env["DESKHAND_DATABASE_URL"], replicas, bot)


class Installation:
    def __init__(self, cluster, url, replicas, bot):
        self.bot = bot
        self.replicas = replicas
        self.up = list(replicas)
        self.token = replicas[0].token("manager")
        self.takeovers = defaultdict(list)
        """Seconds from a replica's fault until the other one had all its runs."""
        self._cluster = cluster
        self._url = url

    async def sql(self, statement, *parameters):
        """Straight to the database, past the replicas."""
        async with await psycopg.AsyncConnection.connect(self._url, autocommit=True) as connection:
            cursor = await connection.execute(statement, parameters or None)
            return await cursor.fetchall() if cursor.description else []

    async def kill_replica(self, replica):
        async with self._without(replica):
            replica.kill()
            await self._time_takeover("killed", replica)

    async def freeze_replica(self, replica):
        """As if its machine were cut off. It comes back believing that its runs are its own."""
        replica.process.send_signal(signal.SIGSTOP)
        # Requests go on reaching it for a moment, and take effect long after they were given up.
        timing = asyncio.create_task(self._time_takeover("frozen", replica))
        await asyncio.sleep(0.05)
        self.up.remove(replica)
        await timing
        replica.process.send_signal(signal.SIGCONT)
        self.up.append(replica)

    async def crash_database(self, replica=None):
        """With no checkpoint, so it must recover from its log."""
        await asyncio.to_thread(self._cluster.stop)
        await asyncio.sleep(1)
        await asyncio.to_thread(self._cluster.start)

    async def kill_replica_and_database(self, replica):
        async with self._without(replica):
            replica.kill()
            await self.crash_database()

    @contextlib.asynccontextmanager
    async def _without(self, replica):
        self.up.remove(replica)
        yield
        await asyncio.to_thread(replica.start)
        self.up.append(replica)

    async def _time_takeover(self, how, replica):
        began, pid = time.monotonic(), replica.process.pid
        if runs := [id for (id,) in await self.sql(_EXECUTED_BY, pid)]:
            while (
                await self.sql(_LEFT_LYING, runs, pid)
                and time.monotonic() - began < _TAKEOVER_SECONDS
            ):
                await asyncio.sleep(0.1)
            self.takeovers[how].append(time.monotonic() - began)
