"""The project under load.

A job is a record to which four nodes each add a digit of their own: one in a run that its creation
triggers, two in a run that a caller starts, and one in a run that an agent starts from there.
"""

from tests.support.model_server import Call, Slow

JOB_TOTAL = 1111


def _add(amount):
    node = {"op": "increment", "collection": "jobs", "key": "{{ input.key }}", "by": amount}
    return {"data": node}


def files(model, quota):
    agent = {"agent": {"name": "clerk", "message": "{{ input.key }}"}}
    created = {"record": {"collection": "jobs", "on": ["created"]}}
    keyed = {"type": "object", "properties": {"key": {"type": "string"}}}
    return {
        "deskhand.yaml": {"name": "shop", "model": model, "data": {"quota": {"records": quota}}},
        "agents/clerk.yaml": {"instructions": "Give a bonus.", "processes": ["bonus"]},
        "processes/job.yaml": {"nodes": [_add(1), agent, {"wait": "1s"}, _add(10)]},
        "processes/welcome.yaml": {"trigger": created, "nodes": [_add(100)]},
        "processes/bonus.yaml": {"description": "A bonus", "input": keyed, "nodes": [_add(1000)]},
    }


def clerk(request):
    """The model. It is slow, so that a fault finds runs under way."""
    last = request["messages"][-1]
    return Call("bonus", {"key": last["content"]}) if last["role"] == "user" else Slow(2, "Done.")
