"""The project under load.

A job is a record to which four nodes each add a digit of their own: one in a run that its creation
triggers, two in a run that a caller starts, and one in a run that an agent starts from there.
"""

import re

from tests.support.model_server import Call, Slow
from tests.support.telegram import TOKEN

JOB_TOTAL = 1111
ORIGIN = "https://shop.example"
WEBHOOK_SECRET = "hook"
# This much does not fit into one of Telegram's messages.
_LONG_FILLING = " -" * 2100


def _add(amount):
    node = {"op": "increment", "collection": "jobs", "key": "{{ input.key }}", "by": amount}
    return {"data": node}


def files(model, echo_model, bot_url, quota):
    webhook = {"url": ORIGIN, "secret": WEBHOOK_SECRET}
    channels = {
        "widget": {"agent": "echo", "origins": [ORIGIN]},
        "telegram": {"agent": "echo", "token": TOKEN, "api_url": bot_url, "webhook": webhook},
        "messages_per_minute": 10_000,
        "daily_tokens": 10**9,
    }
    data = {"quota": {"records": quota}}
    echoing = {"instructions": "Echo.", "model": echo_model, "limits": {"history_turns": 2}}
    agent = {"agent": {"name": "clerk", "message": "{{ input.key }}"}}
    created = {"record": {"collection": "jobs", "on": ["created"]}}
    keyed = {"type": "object", "properties": {"key": {"type": "string"}}}
    return {
        "deskhand.yaml": {"name": "shop", "model": model, "data": data, "channels": channels},
        "agents/echo.yaml": echoing,
        "agents/clerk.yaml": {"instructions": "Give a bonus.", "processes": ["bonus"]},
        "processes/job.yaml": {"nodes": [_add(1), agent, {"wait": "1s"}, _add(10)]},
        "processes/welcome.yaml": {"trigger": created, "nodes": [_add(100)]},
        "processes/bonus.yaml": {"description": "A bonus", "input": keyed, "nodes": [_add(1000)]},
    }


def clerk(request):
    """Answer as the clerk's model. It is slow, so that a fault finds runs under way."""
    last = request["messages"][-1]
    return Call("bonus", {"key": last["content"]}) if last["role"] == "user" else Slow(2, "Done.")


def echo(request):
    """Answer as the channels' model, with `<TEXT TEXT>` for each message of the turn."""
    said = re.findall(r"\b((long|short)\d+)", request["messages"][-1]["content"])
    echoes = [f"<{text}{_LONG_FILLING if kind == 'long' else ''} {text}>" for text, kind in said]
    return Slow(0.5, "\n\n".join(echoes))
