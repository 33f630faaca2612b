"""What a stranger can do, and what a publication adds to it."""

import pytest

from deskhand.config.folder import read_folder
from deskhand.project.checks.exposure import exposures
from deskhand.project.validation import load
from tests.support.projects import deskhand, write_file, write_project

SETTINGS = 'name: shop\nchannels: {widget: {agent: a, origins: ["https://shop.example"]}}'
OWN = "instructions: Help.\ndata: {read: [orders], own_only: [orders]}"
OPEN = "instructions: Help.\ndata: {read: [orders]}"


def test_it_follows_subprocesses_agent_nodes_and_triggers_through_circles(tmp_path):
    files = {
        "deskhand.yaml": SETTINGS,
        "agents/a.yaml": "instructions: Help.\ntools: [read_file]\nprocesses: [ask]",
        "agents/clerk.yaml": "instructions: File.\ndata: {write: [notes]}\nprocesses: [ask]",
        "agents/staff.yaml": "instructions: Count.\ndata: {read: [wages]}",
        "processes/ask.yaml": """\
            nodes:
              - {id: flag, data: {op: get, collection: flags, key: open}}
              - {id: price, data: {op: get, collection: prices, key: tea}}
              - {if: nodes.flag.found, then: [process: {name: inner}]}
            output: "{{ nodes.price.value }}"
            """,
        "processes/inner.yaml": "nodes: [agent: {name: clerk, message: Hi}]",
        "processes/tell.yaml": """\
            trigger: {record: {collection: notes, on: created}}
            nodes: [http: {url: "https://me:secret@crm.example/{{ input.key }}"}]
            """,
        "processes/tidy.yaml": """\
            trigger: {record: {collection: notes, on: deleted}}
            nodes: [stop: 1]
            """,
    }
    [exposure] = exposures(load(read_folder(write_project(tmp_path, files))))
    assert list(exposure.lines()) == [
        "Anyone who chats with a on widget can:",
        "  read: everything in files/; prices (through ask); notes (through inner)",
        "  write: notes (through inner)",
        "  start: process ask; process tell; process inner (through ask); "
        "agent clerk (through inner)",
        "  have sent: requests to crm.example (through tell)",
    ]


@pytest.mark.slow
def test_the_commands_say_what_a_publication_adds_and_not_what_it_takes_away(tmp_path):
    write_project(tmp_path, {"deskhand.yaml": SETTINGS, "agents/a.yaml": OWN})
    assert "can:\n  read: orders (their own)\n" in deskhand(tmp_path, "publish").stderr
    write_file(tmp_path / "agents/a.yaml", OPEN)
    added = "Anyone who chats with a on widget can now also:\n  read: orders\n"
    assert f"Once the draft is published:\n{added}" in deskhand(tmp_path, "check").stdout
    assert added in deskhand(tmp_path, "publish").stderr
    write_file(tmp_path / "agents/a.yaml", OWN)
    assert "Anyone" not in deskhand(tmp_path, "publish").stderr


@pytest.mark.parametrize(
    ("url", "reach"),
    [
        ("https://crm.example", "crm.example"),
        ("https://crm.example?q={{ input.a }}", "crm.example"),
        ("https://crm.example{{ input.a }}", "any public address"),
        ("https://api.{{ input.a }}/orders", "any public address"),
    ],
)
def test_a_host_that_a_template_can_go_on_with_is_any_address(tmp_path, url, reach):
    files = {
        "deskhand.yaml": SETTINGS,
        "agents/a.yaml": "instructions: Help.\nprocesses: [ask]",
        "processes/ask.yaml": {"nodes": [{"http": {"url": url}}]},
    }
    [exposure] = exposures(load(read_folder(write_project(tmp_path, files))))
    assert f"  have sent: requests to {reach} (through ask)" in exposure.lines()


def test_an_output_of_all_the_nodes_shows_all_that_they_read(tmp_path):
    nodes = [{"id": "found", "data": {"op": "list", "collection": "codes"}}]
    files = {
        "deskhand.yaml": SETTINGS,
        "agents/a.yaml": "instructions: Help.\nprocesses: [ask]",
        "processes/ask.yaml": {"nodes": nodes, "output": "{{ nodes }}"},
    }
    [exposure] = exposures(load(read_folder(write_project(tmp_path, files))))
    assert "  read: codes (through ask)" in exposure.lines()
