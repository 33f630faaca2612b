import pytest
from playwright.sync_api import expect

from tests.server.console.test_draft import folder  # noqa: F401
from tests.server.console.test_in_chromium import chromium, follow, page, press  # noqa: F401

pytestmark = pytest.mark.slow


def test_a_process_is_built_and_given_to_a_new_agent(page, folder):  # noqa: F811
    page.goto("/console/draft")
    page.get_by_label("New process").fill("lookup")
    page.keyboard.press("Enter")
    text, nodes = page.get_by_label("The text of the file"), page.locator("#diagram .node")
    expect(page.locator(".source li")).to_have_count(12)
    example = text.input_value()
    press(page, "Wait")
    expect(nodes).to_contain_text(["Data", "Wait", "End"])
    page.keyboard.press("Control+z")
    expect(text).to_have_value(example)

    press(page, "Transaction")
    expect(nodes).to_have_count(4)
    press(page, "Fail")
    expect(page.locator("#diagram .branch .node")).to_contain_text(["Fail", "Data"])
    page.keyboard.press("Enter")
    page.keyboard.press("Shift+Tab")
    page.keyboard.type("- wait: 1m")
    expect(page.locator(".source li.bad")).to_have_text("      - wait: 1m")
    page.keyboard.press("Control+s")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was saved")
    assert (folder / "processes/lookup.yaml").read_text() == example
    page.wait_for_load_state()
    text.fill(example.replace("Look up", "Find"))
    expect(page.locator("#findings")).to_have_text("No mistakes in this file.")
    page.locator("[name='input.order']").fill("none")
    press(page, "Run in the sandbox")
    expect(page.locator("#outcome")).to_contain_text('{"found": false}')
    expect(page.locator("#diagram li.done")).to_have_count(2)
    press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Saved to the draft.")
    page.reload()
    expect(text).to_have_value(example.replace("Look up", "Find"))

    follow(page, "Draft")
    page.get_by_label("New agent").fill("clerk")
    page.keyboard.press("Enter")
    page.wait_for_url("**/agents/clerk")
    page.get_by_label("May read", exact=True).fill("orders")
    access = page.get_by_role("switch", name="Access to project data")
    expect(access).to_be_checked()
    page.get_by_role("checkbox", name="lookup").check()
    expect(page.locator("#tools code")).to_contain_text(["datastore_get"])
    expect(page.locator("#tools")).to_contain_text("Find an order")
    access.uncheck()
    expect(page.get_by_text("Access is off")).to_be_visible()
    press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Saved to the draft.")
    expect(access).not_to_be_checked()

    follow(page, "Draft", "lookup", "Rename")
    page.get_by_label("New name").fill("find")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("processes/find.yaml")
    assert "[find]" in (folder / "agents/clerk.yaml").read_text()
    follow(page, "Remove")
    expect(page.get_by_role("main")).to_contain_text("agents/clerk.yaml")
    page.go_back()
    follow(page, "Remove")
    press(page, "Remove")
    expect(page.get_by_role("status")).to_have_text("Removed from the draft.")
    assert not (folder / "processes/find.yaml").exists()
