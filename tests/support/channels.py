"""Fixtures and helpers for a project with channels. A conftest.py imports the fixtures."""

import asyncio
import time
from contextlib import aclosing, asynccontextmanager

import pytest

from deskhand import Project
from deskhand.background import stop
from deskhand.conversations.conversation import Thread
from deskhand.conversations.inbox import Incoming
from tests.support.projects import write_project
from tests.support.telegram import TOKEN, BotApi

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def bot():
    with BotApi() as api:
        yield api


@pytest.fixture
def lay_out(tmp_path, model, bot):
    """Write a project with both channels. Its agent `clerk` may write `notes`."""

    def written(files=None, webhook=None, settings=None, clerk=None, **channels):
        telegram = {"agent": "clerk", "token": "${BOT}", "api_url": bot.url, "webhook": webhook}
        channels = {"telegram": telegram, "widget": {"agent": "clerk"}, **channels}
        data = {"write": ["notes"], "own_only": ["notes"]}
        clerk = {"instructions": "Help.", "model": model.setting, "data": data, **(clerk or {})}
        own = {"deskhand.yaml": {"name": "shop", "channels": channels, **(settings or {})}}
        own |= {".env": f"BOT={TOKEN}", "agents/clerk.yaml": clerk}
        return write_project(tmp_path, own | (files or {}))

    return written


@pytest.fixture
def open_shop(lay_out, clock, database_url):
    def opened(files=None, **options):
        env = {"DESKHAND_DATABASE_URL": database_url}
        return Project.open(lay_out(files, **options), env=env, clock=clock)

    return opened


@asynccontextmanager
async def working(shop, *, listening=True):
    """Answer and deliver as a server does. Without `listening`, Telegram is not polled."""
    messaging = shop.messaging
    parts = [messaging] if listening else [messaging.dispatcher, messaging.outbox]
    tasks = [asyncio.create_task(part.work()) for part in parts]
    try:
        yield
    finally:
        await stop(*tasks)


async def accept(shop, id, text="Hello", customer="anna", agent="clerk", network=None):
    """Store a message as the widget does."""
    context = shop.messaging.channels["widget"].context
    incoming = Incoming(id, Thread("widget", customer, network=network), text, time.time())
    return await context.inbox.accept(incoming, agent, await context.settings(), can_refuse=True)


async def reply_to(shop, id):
    """Wait for a message's reply, and return it with the pieces of its preview."""
    previews, log = shop.messaging.dispatcher.previews, shop.messaging.log
    async with asyncio.timeout(60), aclosing(previews.watch(id)) as pieces:
        written = [piece.text async for piece in pieces]
    asked = await log.message(id)
    found = await log.messages("conversation = ? AND answers = ?", asked.conversation, asked.number)
    return found[0].text if found else None, written


async def said(shop, conversation):
    """Return a conversation as pairs of an author and a text."""
    page = await shop.transcripts.messages(conversation, limit=1000)
    return [(message["author"], message["text"]) for message in page["messages"]]


def telling(channel="telegram", to="{{ input.to }}"):
    """Return a process `tell`, which sends its input's `text`."""
    node = {"id": "told", "send": {"channel": channel, "to": to, "text": "{{ input.text }}"}}
    return {"processes/tell.yaml": {"nodes": [node], "output": "{{ nodes.told.parts }}"}}
