import asyncio
import contextlib
from contextlib import asynccontextmanager

import pytest

from deskhand import Project
from tests.support.projects import write_project


@pytest.fixture
def open_shop(migrated_folder, model):
    """Open a project with these processes. Its agent `clerk` may write `used`."""

    def opened(files=None, env=None, **processes):
        clerk = {"instructions": "Help.", "model": model.setting, "data": {"write": ["used"]}}
        named = {f"processes/{name}.yaml": text for name, text in processes.items()}
        write_project(migrated_folder, {"agents/clerk.yaml": clerk, **named, **(files or {})})
        return Project.open(migrated_folder, env=env)

    return opened


@pytest.fixture
def on_both(database_url, monkeypatch):
    monkeypatch.setenv("DESKHAND_DATABASE_URL", database_url)


@pytest.fixture
def working():
    @asynccontextmanager
    async def work(shop):
        worker = asyncio.create_task(shop.work())
        try:
            yield
        finally:
            worker.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await worker

    return work
