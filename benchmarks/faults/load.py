"""The mixed load, which writes down all that it is told."""

import asyncio
import itertools
import math
import time
from collections import deque
from contextlib import closing
from datetime import datetime
from functools import partial
from random import Random

from benchmarks.faults import transfers
from benchmarks.faults.chats import Customers
from benchmarks.faults.client import Client
from benchmarks.faults.history import Operation

_CALLERS = 48
_TRANSFER_CALLERS = 6
_CUSTOMERS_PER_CHANNEL = 2
_JOB_EVERY_SECONDS = 0.7
_SHORT_TTL_SECONDS = 1
_SHARED_KEYS = 50
_MANY_TRIES = 100


class Load:
    def __init__(self, installation, history, seed):
        self._installation = installation
        self._history = history
        self._random = Random(seed)
        self._values = itertools.count(1)
        self._claims = itertools.count()
        self._oldest_first = deque()
        self.stopping = False

    async def run(self):
        """Run until `stopping` is set."""
        with closing(Client(self._installation, self._random)) as client:
            await transfers.open_accounts(client)
        callers = [self._mixed] * _CALLERS + [self.transfer] * _TRANSFER_CALLERS + [self._job]
        customers = Customers(self._history, self._random, lambda: self.stopping)
        for channel in ("widget", "telegram"):
            callers += [partial(customers.chat, channel)] * _CUSTOMERS_PER_CHANNEL
        await asyncio.gather(*map(self._repeat, callers))

    async def _repeat(self, action):
        with closing(Client(self._installation, self._random)) as client:
            while not self.stopping:
                await action(client)

    async def _mixed(self, client):
        shared = self._random.randrange(_SHARED_KEYS)
        kind, key, ttl = self._random.choice(
            [
                ("claim", "codes", math.inf),
                ("claim", "codes", math.inf),
                ("set", "orders", math.inf),
                ("claim", f"leases/{shared}", _SHORT_TTL_SECONDS),
                ("set", f"sessions/{shared}", _SHORT_TTL_SECONDS),
                ("set", f"carts/{shared}", math.inf),
                ("increment", f"counters/{shared}", math.inf),
                ("get", f"leases/{shared}", math.inf),
                ("get", f"sessions/{shared}", math.inf),
                ("get", f"carts/{shared}", math.inf),
            ]
        )
        value, is_new = next(self._values), "/" not in key
        if is_new:
            # Four callers race for each code.
            key += f"/{next(self._claims) // 4 if kind == 'claim' else value}"
        operation = Operation(kind, key, value, ttl=ttl)
        # Half of the callers give up at the first fault, and half try again.
        await self._perform(client, operation, tries=self._random.choice([1, 20]))
        if is_new and operation.outcome in ("done", "unknown"):
            self._oldest_first.append(key)
        if operation.outcome == "refused":
            await self._make_room(client)

    async def transfer(self, client):
        step = Operation("increment", f"counters/{self._random.randrange(_SHARED_KEYS)}")
        request = await transfers.random_transfer(client, self._random, step.key)
        await self._perform(client, step, self._random.choice([1, 20]), request)
        self._history.transfers[step.outcome] += 1

    async def _make_room(self, client):
        """Delete only after a refusal, so that the project stays at its quota."""
        for _ in range(2):
            if self._oldest_first:
                key = self._oldest_first.popleft()
                await self._perform(client, Operation("get", key), _MANY_TRIES)
                await self._perform(client, Operation("delete", key), _MANY_TRIES)

    async def _job(self, client):
        key = str(next(self._values))
        created = Operation("set", f"jobs/{key}", 0)
        await self._perform(client, created, _MANY_TRIES)
        if created.outcome != "done":
            return await self._make_room(client)
        asked = ("POST", "processes/job/runs", {"input": {"key": key}})
        status, answer, _ = await client.ask(*asked, tries=_MANY_TRIES)
        if status == 202:
            self._history.jobs[answer["id"]] = created.key
        elif status:
            self._history.surprises.append(f"{status} {answer} to {asked}")
        return await asyncio.sleep(_JOB_EVERY_SECONDS)

    async def _perform(self, client, operation, tries, transaction=None):
        self._history.operations.append(operation)
        request = transaction or _request(operation)
        operation.began = time.time()
        status, answer, in_doubt = await client.ask(*request, tries=tries)
        ended = time.time()
        code = status and status >= 400 and answer["error"]["code"]
        refused = code == "quota_exceeded" or (transaction and code == "version_conflict")
        if code and code != "not_found" and not refused:
            self._history.surprises.append(f"{status} {answer} to {operation}")
            return
        # A delete has no idempotency key and a refusal is not remembered, so neither rules out
        # that an earlier try is still on its way.
        if not status or (in_doubt and (refused or operation.kind == "delete")):
            return
        operation.ended, operation.outcome = ended, "done"
        if refused:
            operation.outcome = "refused"
        elif transaction:
            operation.value = answer["results"][-1]["value"]
        elif operation.kind == "claim" and not answer["claimed"]:
            operation.outcome = "lost"
        elif operation.kind in ("get", "increment"):
            operation.value = answer.get("value")
            if expiry := answer.get("expires_at"):
                operation.expires_at = datetime.fromisoformat(expiry).timestamp() + 1e-6


def _request(operation):
    collection, key = operation.key.split("/")
    record = f"collections/{collection}/records/{key}"
    ttl = "never" if operation.ttl == math.inf else operation.ttl
    written = {"value": operation.value, "ttl": ttl}
    return {
        "get": ("GET", record),
        "delete": ("DELETE", record),
        "set": ("PUT", record, written),
        "claim": ("POST", f"collections/{collection}/claims", {"key": key, **written}),
        "increment": ("POST", f"collections/{collection}/increments", {"key": key}),
    }[operation.kind]
