import pytest

from tests.support.model_server import ModelServer
from tests.support.projects import write_project
from tests.support.server import Server

HOOK_SECRET = "hook-secret"
COUNTING = [{"data": {"op": "increment", "collection": "n", "key": "{{ input.id }}"}}]


def shop_files(model):
    def hooked(**webhook):
        return {"trigger": {"webhook": webhook}, "nodes": COUNTING, "output": "{{ input }}"}

    return {
        "agents/support.yaml": {
            "instructions": "You sell tea.",
            "model": model.setting,
            "memory": True,
            "data": {"read": ["orders"], "write": ["used"], "own_only": ["orders"]},
            "fallback_reply": "Back soon.",
        },
        "processes/signed.yaml": hooked(
            secret="${HOOK}", dedupe="{{ input.id }}", answer_pings=True
        ),
        "processes/tokened.yaml": hooked(token="${HOOK}"),
        "processes/headed.yaml": {
            **hooked(token="${HOOK}", header="X-Door", dedupe="{{ headers['X-Event-Id'] }}"),
            "output": {"topic": "{{ headers['X-TOPIC'] }}", "all": "{{ headers }}"},
        },
        "processes/unset.yaml": hooked(secret="${HOOK_THAT_IS_NOT_SET}"),
        "processes/open.yaml": hooked(public=True),
        "processes/pay.yaml": "nodes: [approval: {question: Pay}]\noutput: paid",
        ".env": f"HOOK={HOOK_SECRET}",
    }


@pytest.fixture(scope="package")
def scripted():
    with ModelServer() as model:
        yield model


@pytest.fixture(scope="package")
def shared_server(tmp_path_factory, scripted):
    """One for all the tests that do not stop it, since starting takes seconds."""
    folder = write_project(tmp_path_factory.mktemp("shop"), shop_files(scripted))
    isolated = {"JINA_READER_URL": "http://127.0.0.1:9", "DESKHAND_DATABASE_URL": ""}
    with Server(folder, **isolated) as server:
        yield server


@pytest.fixture
def served(shared_server, scripted):
    scripted.steps.clear()
    scripted.requests.clear()
    return shared_server
