import pytest

from deskhand.project.scaffold import create
from tests.support.console import Person
from tests.support.model_server import ModelServer
from tests.support.projects import deskhand, write_file
from tests.support.server import Server
from tests.support.waiting import until


@pytest.mark.parametrize(
    ("expected", "why"),
    [
        ({"calls": [{"tool": "refund"}]}, "refund"),
        pytest.param({"reply": {"has": "bye"}}, "failed: wrong", marks=pytest.mark.slow),
    ],
)
def test_a_refused_first_publication_leaves_only_the_console_open(tmp_path, expected, why):
    create(folder := tmp_path / "shop")
    scenario = folder / "scenarios/wrong.yaml"
    write_file(scenario, {"agent": "support", "steps": [{"say": "Hi", **expected}]})
    with ModelServer() as model:
        scripted = {"DESKHAND_MODEL": "ollama:scripted", "OLLAMA_BASE_URL": model.base_url}
        with Server(folder, **scripted) as server:
            assert why in server.log and "only the console is served" in server.log
            owner = Person(server.url).accept(server.first_link, "owner")
            for section in ("agents/support", "channels", "knowledge", "processes", "overview"):
                owner.get(f"/console/{section}").raise_for_status()
            assert why.split()[-1] in owner.get("/console/scenarios").text
            assert "Nothing is published yet" in owner.get("/console/publications").text

            def chat():
                address = "/api/projects/shop/agents/support/messages"
                return server.client("chat").post(address, json={"text": "Hi"})

            assert chat().status_code == 503 and "worker is ready" not in server.log
            scenario.unlink()
            owner.publish()
            assert chat().raise_for_status().json()["text"] == "OK."
            until(lambda: "Triggers follow the live publication" in server.log)


def test_a_broken_draft_still_stops_a_first_serve(tmp_path):
    create(tmp_path)
    write_file(tmp_path / "agents/support.yaml", {"instructoins": "Help."})
    stopped = deskhand(tmp_path, "serve", "--port", "0")
    assert stopped.returncode == 2 and "agents/support.yaml" in stopped.stderr
