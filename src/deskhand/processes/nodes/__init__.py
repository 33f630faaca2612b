"""One file for each kind of node. Each takes its position in a run and gives its result."""

from collections.abc import Awaitable, Callable
from typing import Any

from deskhand.processes.frame import Position
from deskhand.processes.nodes import (
    agent,
    approval,
    confirm,
    data,
    flow,
    function,
    handoff,
    http,
    identify,
    knowledge,
    send,
    transaction,
    wait,
    web,
)

KINDS: dict[str, Callable[[Position], Awaitable[Any]]] = {
    "data": data.run,
    "agent": agent.run,
    "function": function.run,
    "web": web.run,
    "knowledge": knowledge.run,
    "http": http.run,
    "send": send.run,
    "hand_off": handoff.run,
    "wait": wait.run,
    "approval": approval.run,
    "transaction": transaction.run,
    "confirm": confirm.run,
    "identify": identify.run,
    "if": flow.branch,
    "for_each": flow.loop,
    "process": flow.subprocess,
    "stop": flow.stop,
    "fail": flow.fail,
}
