"""After a rollback: the rules in force, what each publication replaced, and who did what."""

import json

import pytest

from tests.support.projects import deskhand
from tests.support.site import pdf


@pytest.mark.slow
def test_rules_that_a_rollback_left_are_shown_and_can_be_put_right(shop, owner):
    folder, page = shop.server.folder, "/console/publications"
    file = folder / "deskhand.yaml"
    before = file.read_text()
    deskhand(folder, "publish")
    first = json.loads(deskhand(folder, "publications", "--json").stdout)[0]["number"]
    try:
        file.write_text(before.replace("leads: {ttl: 365d", "leads: {ttl: 1h"))
        owner.publish()
    finally:
        file.write_text(before)
    shown = owner.post(f"{page}/{first}/rollback").text
    assert f"From No. {first + 1} to No. {first}" in shown
    assert "Publishing changes these rules" in shown and "same as the live" not in shown
    assert (
        "collections.leads.ttl is 1h now, and 365d in the file" in deskhand(folder, "check").stderr
    )

    assert "Publishing changes these rules" not in owner.publish().text
    assert "in force" not in deskhand(folder, "check").stderr
    third = owner.get(f"{page}/{first + 2}").text
    assert f"compared with publication {first}, which was live" in third and "ttl: 1h" not in third
    listed = json.loads(deskhand(folder, "publications", "--json").stdout)
    [rollback] = listed[2]["rollbacks"]
    assert listed[0]["replaced"] == first and rollback["author"] == listed[0]["author"]
    assert f"Rolled back from {first + 1} to {first}" in deskhand(folder, "publications").stdout


def test_a_draft_that_opens_the_codes_is_marked_and_warned_of(shop, owner):
    file = shop.server.folder / "agents/support.yaml"
    before = file.read_text()
    marks = owner.get("/console/publications").text.count("New in the draft")
    try:
        file.write_text(before.replace("read: [orders]", "read: [orders, promo_codes]"))
        shown = owner.get("/console/publications").text
        assert shown.count("New in the draft") == marks + 1 and "a stranger can do more" in shown
        assert "list them all" in shown
        assert "list them all" in owner.get("/console/agents/support").text
    finally:
        file.write_text(before)


def test_the_changes_show_neither_a_secret_nor_the_inside_of_a_pdf(shop, owner):
    agent, leaflet = (shop.server.folder / each for each in ("agents/own.yaml", "files/a.pdf"))
    server = "{name: m, base_url: 'http://127.0.0.1:9', api_key: sk-written-out}"
    agent.write_text(f"instructions: Help.\nmodel: {server}\n")
    leaflet.write_bytes(pdf("Tea"))
    try:
        page = owner.get("/console/publications").text
    finally:
        agent.unlink()
        leaflet.unlink()
    assert "api_key: hidden-secret-" in page and "sk-written-out" not in page
    assert "files/a.pdf" in page and "%PDF" not in page
