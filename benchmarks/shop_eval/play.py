"""Opens a business in a temporary folder, and plays a task against it."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.shop_eval.styles import restyle
from benchmarks.shop_eval.tasks import Business, Task
from deskhand import Project
from deskhand.example import serve_site


@dataclass(frozen=True)
class Played:
    calls: list[tuple[str, Any]]
    reply: str
    written: dict[str, dict[str, Any]]
    """These are the new records, by collection and key."""
    error: str = ""


@asynccontextmanager
async def opened(business: Business, model: str, style: str | None) -> AsyncIterator[Project]:
    with tempfile.TemporaryDirectory() as name:
        business.lay_out(folder := Path(name))
        if style:
            restyle(folder, style)
        with serve_site(folder) as site:
            variables = {**business.variables(site), "DESKHAND_MODEL": model}
            async with Project.open(folder, env=variables) as project:
                await business.stock(project.records)
                yield project


async def play(project: Project, business: Business, task: Task) -> Played:
    """Play one task from the business's first state."""
    customer = task.customer or business.customer
    for collection, records in (await _written(project, business)).items():
        for key in records:
            await project.records.delete(collection, key)
    claims, taken = business.taken
    await project.records.claim(claims, taken, {}, customer="someone-else")
    await project.memory.erase_customer(customer)
    if task.remembered:
        await project.memory.save(business.agent, customer, task.remembered)
    conversation = None
    for message in task.messages:
        reply = await project.chat(
            business.agent, message, customer=customer, conversation=conversation
        )
        if reply.error:
            return Played([], "", {}, str(reply.error))
        conversation = reply.conversation
    written = await _written(project, business)
    del written[claims][taken]
    return Played([(call.name, call.arguments) for call in reply.tool_calls], reply.text, written)


async def _written(project: Project, business: Business) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {collection: {} for collection in business.writable}
    for collection, records in found.items():
        for key in (await project.records.list_keys(collection, limit=1000)).keys:
            if record := await project.records.get(collection, key):
                records[key] = record.value
    return found
