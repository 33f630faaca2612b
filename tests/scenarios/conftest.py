import re

import pytest

from deskhand import Project
from tests.support.model_server import Call
from tests.support.projects import write_project

FILES = {
    "agents/support.yaml": """
        instructions: You help.
        data: {read: [orders], write: [leads, used], own_only: [orders]}
        processes: [cancel]
        memory: true
    """,
    "processes/cancel.yaml": """
        input: {type: object, required: [order]}
        nodes:
          - id: order
            data: {op: get, collection: orders, key: "{{ input.order }}", own_only: true}
          - if: not nodes.order.found
            then: [stop: {cancelled: false}]
          - confirm: {question: "Cancel {{ input.order }}?"}
          - approval: {question: Sure}
          - id: pay
            http: {url: "http://127.0.0.1:9/refunds", json: {order: "{{ input.order }}"}}
          - data:
              op: merge
              collection: orders
              key: "{{ input.order }}"
              value:
                status: cancelled
                refund: "{{ nodes.pay.body.id | default('none') }}"
                run: "{{ run.id }}"
        output: {cancelled: true}
    """,
    "processes/stamp.yaml": """
        nodes:
          - data: {op: set, collection: stamps, key: "{{ input.key }}", value: {done: true}}
        output: "{{ input.key }}"
    """,
}


def clerk(request):
    """Act on the customer's last message, and then repeat the tool's result."""
    last = request["messages"][-1]
    text = last["content"]
    if last["role"] == "tool":
        return f"Here: {text}"
    word = re.split(r"\s", text)[-1]
    return {
        "Cancel": Call("cancel", {"order": word}),
        "Where": Call("datastore_get", {"collection": "orders", "key": word}),
        "List": Call("datastore_list_keys", {"collection": "orders"}),
        "Use": Call("datastore_claim", {"collection": "used", "key": word, "value_json": "{}"}),
        "Call": Call("datastore_set", {"collection": "leads", "key": word, "value_json": "{}"}),
    }.get(text.split()[0], "Hello.")


@pytest.fixture
def folder(migrated_folder, model):
    model.otherwise = clerk
    rules = {"used": {"key_case": "upper", "keys_from": "codes"}, "codes": {"key_case": "upper"}}
    settings = {"name": "shop", "model": model.setting, "data": {"collections": rules}}
    return write_project(migrated_folder, FILES | {"deskhand.yaml": settings})


@pytest.fixture
async def shop(folder):
    async with Project.open(folder) as project:
        yield project
