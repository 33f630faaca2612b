"""Plays a task's reference actions through a chat, and compares the records that they leave."""

from benchmarks.retail.shop import AGENT, COLLECTIONS, changes, load, question_in, save
from tests.support.model_server import Call


def comparable(value):
    """Drop null fields and round to cents, as the benchmark compares."""
    if isinstance(value, dict):
        return {name: comparable(part) for name, part in value.items() if part is not None}
    if isinstance(value, list):
        return [comparable(part) for part in value]
    return round(value, 2) if isinstance(value, float) else value


async def play(shop, model, task):
    """The customer says yes to whatever a process asks."""
    model.will(Call("find_user_id_by_email", {"email": task["email"]}))
    conversation = (await shop.chat(AGENT, f"I am {task['email']}.")).conversation
    for action in task["actions"]:
        model.will(Call(action["name"], action["arguments"]))
        reply = await shop.chat(AGENT, "Please do this for me.", conversation=conversation)
        if question_in(reply):
            await shop.chat(AGENT, "yes", conversation=conversation)


async def wrong_records(shop, model, data, task):
    """Play a task, name the records that it leaves wrong, and put all back as it was."""
    await play(shop, model, task)
    changed = changes(data, await load(shop))
    await save(shop, {name: {key: data[name][key] for key in changed[name]} for name in changed})
    wanted = {name: comparable(task["changed"].get(name, {})) for name in COLLECTIONS}
    wrong = changes(wanted, comparable(changed))
    return [f"{name}/{key}" for name in COLLECTIONS for key in wrong[name]]
