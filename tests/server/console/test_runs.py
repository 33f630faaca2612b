import json
import re

from deskhand.config.process import ProcessSettings
from deskhand.server.console.diagram import triggers
from tests.support.waiting import until


def test_a_run_is_drawn_answered_once_retried_and_cancelled(manager, api):
    assert manager.post("/console/processes/each", json="{oops").status_code == 400
    address = manager.post("/console/processes/each", json=json.dumps({"items": ["a", "b"]})).url

    def asked(question):
        page = until(
            lambda: f">{question}</strong>" in (text := manager.get(address).text) and text
        )
        return page, re.search(r'name="step" value="(\d+)"', page)[1]

    page, first = asked("a")
    states = re.findall(r'<li class="(\w+)">\s*<details class="node" id="node-([^"]+)"', page)
    reached = [("done", "0"), ("done", "0.do.0"), ("done", "0.do.0/0"), ("waiting", "1")]
    assert states == [*reached, ("unreached", "2")]
    assert "Pass 2" in page

    manager.post(f"{address}/approve", step=first)
    _, second = asked("Really")
    assert "no longer open" in manager.post(f"{address}/approve", step=first).text
    manager.post(f"{address}/reject", step=second)
    until(lambda: "The answer was no" in manager.get(address).text)
    manager.post(f"{address}/retry")
    asked("Really")
    manager.post(f"{address}/cancel")
    assert api.get(address.path.removeprefix("/console")).json()["status"] == "cancelled"
    page = manager.get(address).text
    history = re.findall(r"<strong>(\w+)</strong>\s*<small>manager ·", page)
    assert history == ["Approved", "Rejected", "Retried", "Cancelled"]
    assert "{{" not in "".join(re.findall(r'class="summary".*', page))

    [again] = {manager.post(f"{address}/rerun", form_id="twice").url for _ in range(2)}
    assert again != address and address.path in manager.get(again).text
    assert api.post(f"{again.path.removeprefix('/console')}/rerun").status_code == 409
    manager.post(f"{again}/cancel")


def test_a_pass_that_failed_shows_though_the_last_one_went_well(manager):
    address = manager.post("/console/processes/picky", json="{}", customer="eve").url
    page = until(lambda: ">Succeeded</span></dd>" in (text := manager.get(address).text) and text)
    assert "2 times" in page and "1 failed" in page
    manager.post("/console/customer/erase?id=eve", confirm="eve")
    page = manager.get(address).text
    assert "A customer was erased" in page and "Not reached" not in page


def test_a_process_says_what_starts_it_in_the_projects_time_zone():
    trigger = {"schedule": {"cron": "0 9 * * *"}, "conversation": {"on": "waiting"}}
    process = ProcessSettings.model_validate({"trigger": trigger, "nodes": [{"stop": "done"}]})
    assert triggers(process, "Asia/Bangkok") == [
        "The schedule 0 9 * * * (Asia/Bangkok)",
        "A conversation waits for a person",
    ]
