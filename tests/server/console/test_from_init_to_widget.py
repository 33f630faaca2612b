"""A new user's whole way, in Chromium and with no file edited by hand."""

import json

import pytest
from playwright.sync_api import expect

from tests.server.console.test_in_chromium import chromium, follow, press, say  # noqa: F401
from tests.support.console import PASSWORD, tab
from tests.support.model_server import Call, ModelServer
from tests.support.projects import deskhand
from tests.support.server import Server
from tests.support.site import pdf

pytestmark = pytest.mark.slow

ORDERS = b"number;status;buyer\n0042;packed;anna\n0043;shipped;boris\n"
DELIVERY = "Express delivery costs 9 dollars."
INSTRUCTIONS = "Help with orders and delivery. Cancel an order if you are asked to."
CANCEL = """\
description: Cancel an order
input:
  required: [order]
  properties:
    order: {type: string}
nodes:
  - wait: 10m
  - data:
      op: merge
      collection: orders
      key: "{{ input.order }}"
      value: {status: cancelled}
      own_only: true
"""


def clerk(request):
    """Follow the instructions, and answer only from what the tools return."""
    instructions, *_, last = request["messages"]
    if last["role"] == "tool":
        result = json.loads(last["content"])
        if "results" in result:
            return result["results"][0]["text"]
        return f"It is {result['value']['status']}." if "value" in result else "I will cancel it."
    if "delivery" in last["content"]:
        return Call("search_knowledge", {"query": last["content"]})
    if "cancel" not in last["content"]:
        return Call("datastore_get", {"collection": "orders", "key": "0042"})
    may_cancel = "Cancel an order" in instructions["content"]
    return Call("cancel", {"order": "0042"}) if may_cancel else "I cannot help with that."


def go_to(page, section):
    page.get_by_role("navigation", name="Sections").get_by_role("link", name=section).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(section)


def save(page):
    with page.expect_navigation():
        press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Saved to the draft.")


def test_an_agent_is_built_tried_held_to_a_scenario_and_published(chromium, tmp_path):  # noqa: F811
    assert deskhand(tmp_path, "init", "shop").returncode == 0
    with ModelServer(otherwise=clerk) as model:
        scripted = {"DESKHAND_MODEL": "ollama:scripted", "OLLAMA_BASE_URL": model.base_url}
        with Server(tmp_path / "shop", **scripted) as server, tab(chromium, server.url) as page:
            page.goto(server.first_link)
            page.get_by_label("Name").fill("owner")
            page.get_by_label("Password").fill(PASSWORD)
            page.keyboard.press("Enter")
            import_orders(page)
            upload_a_pdf(page)
            add_a_process(page)
            make_an_agent(page)
            try_it_and_save_the_chat(page)
            instruct(page, "Help with delivery.")
            be_refused_a_publication(page)
            instruct(page, INSTRUCTIONS)
            publish_on_the_widget(page)
            chat_in_the_widget(page)
            go_to(page, "Data")
            follow(page, "orders")
            expect(page.get_by_role("row", name="0042")).to_contain_text("packed")


def import_orders(page):
    follow(page, "Import")
    file = {"name": "orders.csv", "mimeType": "text/csv", "buffer": ORDERS}
    page.wait_for_load_state()
    page.get_by_label("File", exact=True).set_input_files(file)
    expect(page.get_by_label("Key column")).to_have_value("number")
    page.get_by_label("Customer column").select_option("buyer")
    expect(page.get_by_text("Choose a customer column")).to_have_count(0)
    press(page, "Import 2 rows")
    page.get_by_role("link", name="Open orders").wait_for()


def upload_a_pdf(page):
    go_to(page, "Knowledge")
    page.get_by_label("Name").fill("help")
    press(page, "Add the knowledge")
    page.wait_for_url("**/knowledge/help")
    file = {"name": "delivery.pdf", "mimeType": "application/pdf", "buffer": pdf(DELIVERY)}
    page.get_by_label("Add files").set_input_files(file)
    page.get_by_text("1 passage").wait_for()


def add_a_process(page):
    go_to(page, "Draft")
    page.get_by_label("New process").fill("cancel")
    page.keyboard.press("Enter")
    page.wait_for_url("**/cancel.yaml")
    page.get_by_label("The text of the file").fill(CANCEL)
    expect(page.locator("#diagram .node")).to_contain_text(["Wait", "Data"])
    save(page)


def make_an_agent(page):
    go_to(page, "Agents")
    page.get_by_label("Name").fill("clerk")
    press(page, "Add the agent")
    page.wait_for_url("**/agents/clerk")
    page.get_by_label("Instructions").fill(INSTRUCTIONS)
    page.get_by_label("May read", exact=True).fill("orders")
    page.get_by_label("Only the customer's own records in").fill("orders")
    page.get_by_role("checkbox", name="help").check()
    page.get_by_role("checkbox", name="cancel").check()
    save(page)


def try_it_and_save_the_chat(page):
    page.get_by_label("Customer", exact=True).fill("anna")
    say(page, "Where is 0042?")
    say(page, "How much is express delivery?")
    say(page, "Please cancel 0042.")
    replies = page.locator("#chat .reply")
    expect(replies).to_contain_text(["It is packed.", DELIVERY, "I will cancel it."])
    press(page, "Skip the wait")
    page.get_by_text("Would change").click()
    expect(page.locator(".effect pre", has_text="cancelled")).to_be_in_viewport()
    follow(page, "Save as a scenario")
    page.get_by_label("Name").fill("cancelling")
    press(page, "Save the scenario")
    expect(page.get_by_role("status")).to_contain_text("scenarios/cancelling.yaml")


def instruct(page, instructions):
    go_to(page, "Agents")
    follow(page, "clerk")
    page.get_by_label("Instructions").fill(instructions)
    save(page)


def be_refused_a_publication(page):
    follow(page, "Review and publish")
    press(page, "Publish")
    page.get_by_text("The scenario cancelling fails on this draft").wait_for()
    expect(page.locator(".failure").first).to_be_in_viewport()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was published")
    expect(page.locator(".failure").first).to_contain_text("a call of cancel")
    expect(page.get_by_role("link", name="No. 2")).to_have_count(0)


def publish_on_the_widget(page):
    go_to(page, "Channels")
    follow(page, "Website")
    page.get_by_label("Agent", exact=True).select_option("clerk")
    save(page)
    go_to(page, "Publications")
    press(page, "Publish")
    page.get_by_role("row", name="No. 2").get_by_text("Scenarios passed: 1").wait_for()


def chat_in_the_widget(page):
    go_to(page, "Channels")
    follow(page, "Website", "Try the widget")
    page.locator(".launcher").click()
    page.get_by_role("textbox").fill("How much is express delivery?")
    page.keyboard.press("Enter")
    page.locator(".bubble", has_text=DELIVERY).wait_for()
