import pytest

from tests.support.chromium import chromium
from tests.support.console import Person, Shop, browser, tab
from tests.support.model_server import Call, Slow


def reads_the_order(request):
    if request["messages"][-1]["role"] == "tool" or "Never look" in str(request["messages"][0]):
        return "It is on its way."
    return Call("datastore_get", {"collection": "orders", "key": "1001"})


@pytest.mark.slow
def test_a_saved_test_chat_stops_a_broken_agent_from_being_published(tmp_path):
    chromium()
    with Shop.running(tmp_path) as shop, browser() as opened, tab(opened, shop.server.url) as page:
        owner = Person(shop.server.url).accept(shop.server.first_link, "owner")
        cookies = [
            {"name": k, "value": v, "url": shop.server.url} for k, v in owner.http.cookies.items()
        ]
        page.context.add_cookies(cookies)
        shop.model.otherwise = reads_the_order
        api = shop.server.client("admin")
        api.base_url = f"{shop.server.url}/api/projects/shop"
        asked = {"text": "Where is 1001?", "customer": "anna"}
        id = (
            api.post("/agents/support/messages", json=asked)
            .raise_for_status()
            .json()["conversation"]
        )

        page.goto(f"/console/conversation?id={id}")
        page.get_by_role("link", name="Save as a scenario").click()
        assert "Where is 1001?" in page.get_by_label("Scenario", exact=True).input_value()

        page.goto("/console/agents/support")
        page.get_by_label("Message", exact=True).fill("Any news of 1001?")
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Save as a scenario").click()
        page.get_by_text("These are a customer's data").wait_for()
        page.get_by_label("Name").fill("refund")
        page.get_by_role("button", name="Save the scenario").click()
        page.get_by_text("Choose another name").wait_for()
        page.get_by_label("Name").fill("saved")
        page.get_by_role("button", name="Save the scenario").click()
        saved = page.locator("[data-scenario=saved]")
        shop.model.will(Slow(2.5, reads_the_order))
        saved.get_by_role("button", name="Run").click()
        page.get_by_text("The scenarios are running.").wait_for()
        saved.get_by_text("Passed").wait_for()

        agent = tmp_path / "agents/support.yaml"
        agent.write_text(agent.read_text().replace("Be brief", "Never look an order up. Be brief"))
        assert api.post("/publications").json()["error"]["code"] == "scenarios_failed"
        page.goto("/console/publications")
        page.get_by_role("button", name="Publish", exact=True).click()
        page.get_by_role("alert").wait_for()
        assert "a call of datastore_get" in page.locator(".failure").inner_text()
        page.get_by_role("button", name="Publish without the scenarios").click()
        page.get_by_text("Scenarios skipped").wait_for()
        page.get_by_text("Scenarios passed: 2").wait_for()
        page.goto("/console/scenarios")
        saved.get_by_role("link", name="Open its file").click()
        assert "datastore_get" in page.locator("textarea").first.input_value()
