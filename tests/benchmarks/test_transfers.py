"""The fault run's transfers, against its real servers and database."""

import asyncio
from contextlib import closing
from random import Random

import pytest

from benchmarks.faults import transfers
from benchmarks.faults.checks import violations
from benchmarks.faults.client import Client
from benchmarks.faults.history import History
from benchmarks.faults.installation import installed
from benchmarks.faults.load import Load
from benchmarks.faults.plants import PLANTS


async def found_after_transfers(installation, history):
    load = Load(installation, history, seed=1)

    async def caller(seed):
        with closing(Client(installation, Random(seed))) as client:
            for _ in range(10):
                await load.transfer(client)

    await asyncio.gather(*map(caller, range(8)))
    history.account_totals += (await installation.sql(transfers.TOTAL_SQL))[0]
    return {kind for kind, _ in violations(history)}


@pytest.mark.slow
@pytest.mark.usefixtures("postgres")
def test_transfers_keep_the_total_and_a_planted_half_commit_is_caught():
    async def run(installation, history):
        with closing(Client(installation, Random())) as client:
            await transfers.open_accounts(client)
        assert await found_after_transfers(installation, history) == set()
        assert {each.outcome for each in history.operations} == {"done", "refused"}
        for statement in PLANTS["half-commit"]:
            await installation.sql(statement)
        assert await found_after_transfers(installation, history) == {"half commit"}

    with installed(quota=1000) as installation:
        asyncio.run(run(installation, History(1000)))
