import asyncio
from contextlib import asynccontextmanager

import pytest

from deskhand import Project
from deskhand.background import stop
from deskhand.server.channels import answering, telegram
from tests.support.projects import write_project
from tests.support.telegram import TOKEN, BotApi


@pytest.fixture
def bot():
    with BotApi() as api:
        yield api


@pytest.fixture
def lay_out(tmp_path, model, bot):
    """Writes a project with both channels. Its agent `clerk` may write `notes`."""

    def written(files=None, webhook=None, **channels):
        settings = {"agent": "clerk", "token": "${BOT}", "api_url": bot.url, "webhook": webhook}
        channels = {"telegram": settings, "widget": {"agent": "clerk"}, **channels}
        data = {"write": ["notes"], "own_only": ["notes"]}
        clerk = {"instructions": "Help.", "model": model.setting, "data": data}
        own = {"deskhand.yaml": {"name": "shop", "channels": channels}, ".env": f"BOT={TOKEN}"}
        return write_project(tmp_path, {**own, "agents/clerk.yaml": clerk, **(files or {})})

    return written


@pytest.fixture
def open_shop(lay_out, clock, database_url):
    def opened(files=None, **channels):
        env = {"DESKHAND_DATABASE_URL": database_url}
        return Project.open(lay_out(files, **channels), env=env, clock=clock)

    return opened


@pytest.fixture
def working():
    @asynccontextmanager
    async def work(shop, *, listening=True):
        parts = (answering, telegram) if listening else (answering,)
        tasks = [asyncio.create_task(part.work(shop)) for part in parts]
        try:
            yield
        finally:
            await stop(*tasks)

    return work
