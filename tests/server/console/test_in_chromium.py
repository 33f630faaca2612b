import json

import pytest
from playwright.sync_api import expect

from tests.support.console import PASSWORD, Shop, browser, tab
from tests.support.model_server import Call, echo_result
from tests.support.projects import write_file
from tests.support.waiting import until

pytestmark = pytest.mark.slow

MARKUP = "\"'></textarea></title><img id=injected src=x onerror=alert(1)>"

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def chromium():
    with browser() as opened:
        yield opened


@pytest.fixture
def page(chromium, shop, owner):
    with tab(chromium, shop.server.url) as page:
        cookies = owner.http.cookies.items()
        page.context.add_cookies(
            [{"name": n, "value": v, "url": shop.server.url} for n, v in cookies]
        )
        yield page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, *names):
    for name in names:
        page.get_by_role("link", name=name).first.click()


def say(page, text):
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Enter")
    expect(page.locator("#chat:not([aria-busy]) .reply:last-child")).to_be_visible()


def test_a_shops_day(chromium, tmp_path):
    agent = tmp_path / "shop/agents/support.yaml"
    agent.parent.mkdir(parents=True)
    agent.write_text("# Our voice\ninstructions: You sell tea.\nprocesses: [refund]  # asks us\n")
    # The example's own scenario needs tools that this agent does not have yet.
    scenario = {
        "agent": "support",
        "gate": False,
        "steps": [{"say": "Hi", "reply": {"has": ["Hi"]}}],
    }
    write_file(tmp_path / "shop/scenarios/where-is-my-order.yaml", scenario)
    orders = tmp_path / "orders.csv"
    orders.write_bytes(
        "Заказы\r\n\r\nnumber;status;total;buyer\r\n0042;отправлен;$12;anna\r\n".encode("cp1251")
    )

    with Shop.running(tmp_path / "shop") as shop, tab(chromium, shop.server.url) as page:
        page.goto(shop.server.first_link)
        page.get_by_label("Name").fill("Owner")
        page.get_by_label("Password").fill(PASSWORD)
        press(page, "Create the account")
        press(page, "Sign out")
        expect(page.get_by_role("status")).to_have_text("You are signed out.")
        page.get_by_label("Name").fill("owner")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")

        follow(page, "Import")
        page.wait_for_load_state()
        page.get_by_label("File", exact=True).set_input_files(orders)
        expect(page.get_by_text("The records expire on")).to_be_visible()
        expect(page.get_by_label("Key column")).to_have_value("number")
        page.get_by_label("Customer column").select_option("buyer")
        press(page, "Import 1 row")
        follow(page, "Open orders")
        expect(page.get_by_role("row", name="0042")).to_contain_text("отправлен")

        follow(page, "Agents", "support")
        page.wait_for_load_state()
        expect(page.locator("#tools")).not_to_contain_text("datastore_get")
        page.get_by_role("switch", name="Access to project data").check()
        for label, names in {"May read": "orders", "May read and write": "leads"}.items():
            page.get_by_label(label, exact=True).fill(names)
            page.keyboard.press("Enter")
        page.get_by_label("Only the customer's own").fill("orders, leads")
        expect(page.locator("#tools")).to_contain_text("datastore_claim")
        press(page, "Save")
        expect(page.get_by_role("status")).to_have_text("Saved to the draft.")
        assert "# Our voice" in agent.read_text() and "# asks us" in agent.read_text()

        lead = {"collection": "leads", "key": "555", "value_json": '{"phone": "555"}'}
        shop.model.will(Call("datastore_get", {"collection": "orders", "key": "0042"}), echo_result)
        shop.model.will(Call("datastore_set", lead), "We will call you.")
        shop.model.will(Call("refund", {"order": "0042"}), "I have asked.")
        page.wait_for_load_state()
        page.get_by_label("Customer", exact=True).fill("anna")
        for text in ("Where is 0042?", "Call me on 555.", "Refund 0042."):
            say(page, text)
        expect(page.locator(".reply")).to_contain_text(
            ["отправлен", "We will call", "I have asked"]
        )
        expect(page.locator(".call code")).to_have_text(
            ["datastore_get", "datastore_set", "refund"]
        )
        expect(page.locator("#chat")).to_contain_text("Shall we refund 12 for order 0042?")
        shop.model.will("A manager will decide.")
        say(page, "Yes")

        sandbox = page.get_by_role("region", name="Sandbox")
        expect(sandbox).to_contain_text("Refund 12 to anna for order 0042?")
        page.get_by_label("Instructions").fill("You sell good tea.")
        press(page, "Save")
        expect(page.get_by_role("status")).to_have_text("Saved to the draft.")
        expect(page.locator(".said")).to_have_count(4)
        say(page, "Thanks")
        assert "good tea" in shop.model.texts("system")[0] and len(shop.model.texts("user")) == 5
        press(sandbox, "Approve")
        expect(sandbox).to_contain_text("orders / 0042")
        press(sandbox, "Throw away")
        expect(page.locator(".said")).to_have_count(0)

        def tell(text, **more):
            messages = "/api/projects/shop/agents/support/messages"
            shop.server.client("chat").post(
                messages, json={"text": text, **more}
            ).raise_for_status()

        def live_tools():
            tell("Hi")
            return shop.model.tool_names()

        follow(page, "Publications")
        expect(page.locator(".diff")).to_contain_text("write: [leads]")
        press(page, "Publish")
        expect(page.get_by_role("status")).to_have_text("Publication 2 is live.")
        assert "datastore_set" in live_tools()
        shop.model.will(Call("datastore_set", lead), "We will call you.")
        shop.model.will(Call("refund", {"order": "0042"}), "I have asked.")
        for text in ("Call me on 555.", "Refund 0042.", "Yes"):
            tell(text, customer="anna", conversation="real")
        press(page, "Roll back")
        press(page.get_by_role("dialog"), "Roll back")
        expect(page.get_by_role("status")).to_have_text("Publication 1 is live.")
        assert live_tools() == ["refund"]

        follow(page, "Data", "leads", "555")
        page.wait_for_load_state()
        press(page, "Add a field")
        page.keyboard.type("status ")
        page.keyboard.press("Tab")
        page.keyboard.type("called\n")
        expect(page.get_by_role("status")).to_have_text("Record saved.")
        expect(page.get_by_label("status", exact=True)).to_have_value("called")
        follow(page, "a conversation")
        expect(page.get_by_role("main")).to_contain_text("Publication 2 · 20 tokens in, 10 out")

        follow(page, "Processes")
        expect(page.get_by_text("Refund 12 to anna for order 0042?").first).to_be_visible()
        press(page, "Approve")
        expect(page.locator("dd .pill")).to_have_text("Succeeded")
        follow(page, "Data", "orders")
        expect(page.get_by_role("row", name="0042")).to_contain_text("refunded")


def merged_by_a_process(shop, api, collection, value):
    id = api.post(
        f"{shop.server.url}/hooks/shop/sync", json={"into": collection, "value": value}
    ).json()["id"]
    until(lambda: api.get(f"/runs/{id}").json()["status"] == "succeeded")


def test_an_edit_of_one_field_leaves_the_others_exactly(page, shop, api):
    value = {"id": 9007199254740993, "status": "new", "zip": "007", "n": 1.0, "pad": " a "}
    value |= {"lines": "\na\n\nb ", "windows": "a\r\nb\0", "deep": {"id": [9007199254740993]}}
    merged_by_a_process(shop, api, "exact", value)
    page.goto("/console/data/exact")
    expect(page.get_by_role("cell", name="9007199254740993", exact=True)).to_be_visible()
    follow(page.get_by_role("rowheader"), "k")
    page.get_by_label("status", exact=True).fill("seen")
    press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Record saved.")
    expect(page.get_by_label("id", exact=True)).to_have_value("9007199254740993")
    stored = api.get("/collections/exact/records/k").json()["value"]
    assert json.dumps(stored, sort_keys=True) == json.dumps(
        value | {"status": "seen"}, sort_keys=True
    )
    page.goto("/console/data/exact")
    page.get_by_text("Export").click()
    with page.expect_download() as download:
        follow(page, "CSV")
    assert download.value.suggested_filename == "exact.csv"
    assert download.value.path().read_text().count("9007199254740993") == 2


def test_a_manager_is_told_of_what_a_process_saved_and_both_changes_survive(page, shop, api):
    merged_by_a_process(shop, api, "contested", {"status": "new"})
    page.goto("/console/data/contested/record?key=k")
    page.get_by_label("status", exact=True).fill("called")
    merged_by_a_process(shop, api, "contested", {"note": "VIP"})
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("changed while you were editing")
    assert api.get("/collections/contested/records/k").json()["value"]["status"] == "new"
    press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Record saved.")
    both = api.get("/collections/contested/records/k").json()["value"]
    assert both == {"status": "called", "note": "VIP"}
    follow(page, "a run")
    expect(page.get_by_role("heading", level=1)).to_have_text("Run of sync")


def test_what_is_typed_outlives_a_change_of_view_a_lost_connection_and_a_session(page, api):
    api.put("/collections/typed/records/k", json={"value": {"status": "new"}})
    page.goto("/console/data/typed/record?key=k")
    page.get_by_label("status", exact=True).fill("called")
    press(page, "Edit as JSON")
    expect(page.get_by_label("Value as JSON")).to_contain_text("called")
    page.wait_for_load_state()
    page.context.set_offline(True)
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    page.context.clear_cookies()
    press(page, "Save")
    with page.context.expect_page() as opened:
        follow(page, "Sign in on a new tab")
    opened.value.get_by_label("Name").fill("owner")
    opened.value.get_by_label("Password").fill(PASSWORD)
    press(opened.value, "Sign in")
    opened.value.wait_for_url("**/data")
    press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Record saved.")
    assert api.get("/collections/typed/records/k").json()["value"] == {"status": "called"}


def test_an_import_follows_the_file_that_was_chosen_last(page, tmp_path):
    wrong, right = tmp_path / "wrong.csv", tmp_path / "right.csv"
    wrong.write_text("id,n\na,1\n")
    right.write_text("id,n\na,1\nb,2\n")
    page.goto("/console/import")
    for file in (wrong, right):
        page.get_by_label("File", exact=True).set_input_files(file)
    expect(page.get_by_text("This will add 2 records")).to_be_visible()
    right.write_text("id,n\na,1\nb,2\nc,3\n")
    page.get_by_label("File", exact=True).set_input_files(right)
    press(page, "Import 3 rows")
    expect(page.get_by_role("link", name="Open right")).to_be_visible()


def test_an_import_is_corrected_in_its_preview(page, api, tmp_path):
    content = "№;Заказ;Сумма, руб;Дата\n1;1001;1250,50;11.05.2026\n2;1002;4502;25.05.2026\n"
    (file := tmp_path / "corrected.csv").write_bytes(f"{content}Итого:;;5752,5;".encode("cp1251"))
    page.goto("/console/import")
    page.get_by_label("File", exact=True).set_input_files(file)
    expect(page.get_by_label("Key column")).to_have_value("Заказ")
    page.get_by_label("Encoding").select_option("koi8-r")
    expect(page.get_by_label("Key column")).not_to_have_value("Заказ")
    page.get_by_label("Encoding").select_option("")
    page.get_by_label("Type of Дата").select_option("")
    expect(page.get_by_role("cell", name="11.05.2026")).to_be_visible()
    page.get_by_label("Declare as fields").check()
    press(page, "Import 2 rows")
    expect(page.get_by_text("Declared as fields: Сумма, руб.")).to_be_visible()
    value = api.get("/collections/corrected/records/1001").json()["value"]
    assert (value["Сумма, руб"], value["Дата"]) == (1250.5, "11.05.2026")


def test_an_import_goes_on_after_a_reload_and_after_back(page, tmp_path):
    first, second = tmp_path / "monday.csv", tmp_path / "tuesday.csv"
    first.write_text("id,n\na,1\n")
    second.write_text("id,n\nb,1\nc,2\n")
    page.goto("/console/import")
    picker, collection = page.get_by_label("File", exact=True), page.get_by_label("Into the")
    picker.set_input_files(second)
    expect(page.get_by_text("This will add 2 records")).to_be_visible()
    page.reload()
    picker.set_input_files(first)
    press(page, "Import 1 row")
    follow(page, "Open monday")
    page.wait_for_url("**/data/monday")
    page.go_back()
    picker.set_input_files(first)
    expect(page.get_by_role("button", name="Import 1 row")).to_be_visible()
    follow(page, "Data")
    page.wait_for_url("**/data")
    page.go_back()
    picker.set_input_files(second)
    expect(page.get_by_role("button", name="Import 2 rows")).to_be_visible()
    assert collection.input_value() == "tuesday"


def test_markup_is_text_on_every_page_and_fits_a_phone(page, shop, api, owner, tmp_path):
    escaped = MARKUP.replace("<", "&lt;")
    (shop.server.folder / "site/x.html").write_text(f"<title>{escaped}</title><p>{escaped}</p>")
    url, record = f"{shop.site}/x.html", {"collection": "marked", "key": MARKUP}
    calls = [
        Call("browse_url", {"url": url, "query": MARKUP}),
        Call("memory_save", {"fact": MARKUP}),
    ]
    shop.model.will(calls, MARKUP, calls, MARKUP)
    page.set_viewport_size({"width": 360, "height": 700})

    def check():
        assert page.locator("#injected").count() == 0, page.url
        typed = page.locator("input, textarea").evaluate_all("all => all.map(each => each.value)")
        assert "<img id=injected" in page.locator("main").text_content() + str(typed), page.url
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, page.url

    page.goto("/console/agents/support")
    page.get_by_label("Customer", exact=True).fill(MARKUP)
    say(page, f"{url} {MARKUP}")
    check()
    # The test chat is a sandbox's, so the other pages need a real one.
    message = {"text": f"{url} {MARKUP}", "customer": MARKUP}
    api.post("/agents/support/messages", json=message).raise_for_status()
    (tmp_path / "x.json").write_text(json.dumps([{"id": MARKUP, MARKUP: MARKUP}]))
    page.goto("/console/import")
    page.get_by_label("File", exact=True).set_input_files(tmp_path / "x.json")
    expect(page.get_by_role("table")).to_be_visible()
    check()

    made = owner.post(
        "/console/new-record", **record, customer=MARKUP, json=json.dumps({MARKUP: MARKUP})
    )
    run = api.post(
        "/processes/each/runs", json={"input": {"items": [MARKUP]}, "customer": MARKUP}
    ).json()
    until(lambda: api.get(f"/runs/{run['id']}").json()["status"] == "waiting")
    owner.post("/console/tokens", role="chat", name=MARKUP)
    owner.post("/console/accounts", role="manager", name=MARKUP)
    with (shop.server.folder / "deskhand.yaml").open("a") as file:
        file.write(f"# {MARKUP}\n")
    owner.publish(MARKUP)
    for address in (str(made.url), f"/console/runs/{run['id']}"):
        page.goto(address)
        check()
    page.goto(str(made.url))
    press(page, "Edit as JSON")
    expect(page.get_by_label("Value as JSON")).to_be_visible()
    check()
    page.on("dialog", lambda dialog: dialog.accept())
    for section in (
        "processes",
        "tokens",
        "accounts",
        "data/marked",
        "publications",
        "cache",
        "conversations",
    ):
        page.goto(f"/console/{section}")
        check()
        if section in ("publications", "cache", "conversations"):
            page.goto(page.locator(".covers").first.get_attribute("href"))
            check()
    page.goto(page.locator("dd a").get_attribute("href"))
    check()


def test_a_returning_customer_is_found_opened_at_the_end_and_erased(page, shop, api):
    def write(customer, text):
        body = {"text": text, "customer": customer, "conversation": f"with {customer}"}
        api.post("/agents/support/messages", json=body).raise_for_status()

    for n in range(52):
        write("rita", f"Message {n}")
    for n in range(26):
        write(f"passer {n}", "Hello")
    write("rita", "Где мой САМОВАР?")
    api.put("/collections/orders/records/r1", json={"value": 1, "customer": "rita"})
    page.goto("/console/conversations")
    expect(page.locator("tbody tr").first).to_contain_text("rita")
    api.delete("/customers/passer 2").raise_for_status()
    follow(page, "Next")
    expect(page.locator("tbody tr").first).to_contain_text("passer 1")
    page.get_by_label("Words").fill("самовар")
    press(page, "Search")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.locator("tbody .covers").click()
    expect(page.get_by_role("log").get_by_text("Где мой САМОВАР?")).to_be_in_viewport()
    follow(page, "Earlier messages")
    expect(page.get_by_text("Message 0")).to_be_visible()

    page.goto("/console/customer?id=Rita")
    expect(page.get_by_text("This customer is unknown")).to_be_visible()
    page.goto("/console/customer?id=rita")
    expect(page.get_by_role("link", name="r1")).to_be_visible()
    expect(page.get_by_text("This removes 1 conversation, 1 record")).to_be_visible()
    page.get_by_label("Type the customer's id").fill("rita")
    press(page, "Erase everything")
    expect(page.get_by_role("status")).to_contain_text("1 record, 1 conversation")


def test_back_and_an_old_tab_undo_nobodys_change(page, shop, owner, api):
    stored = "/collections/backed/records/k"
    api.put(stored, json={"value": {"status": "new", "note": "", "city": ""}})
    page.goto("/console/data/backed/record?key=k")
    page.get_by_label("status", exact=True).fill("packed")
    press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Record saved.")
    api.put(stored, json={"value": {"status": "sent", "note": "", "city": "Omsk"}})
    page.go_back()
    page.get_by_label("note", exact=True).fill("Fragile")
    press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Record saved.")
    assert api.get(stored).json()["value"] == {"status": "sent", "note": "Fragile", "city": "Omsk"}

    file = shop.server.folder / "deskhand.yaml"
    before = file.read_text()
    try:
        page.goto("/console/data")
        owner.post("/console/data", saving="on", default_ttl="7d")
        press(page, "Save settings")
        expect(page.get_by_role("status")).to_contain_text("Settings saved.")
        expect(page.get_by_label("Default lifetime")).to_have_value("7d")

        page.goto("/console/data/backed/rules")
        owner.post("/console/data/backed/rules", ttl="5d", key_case="lower")
        page.get_by_label("Lifetime").fill("6d")
        press(page, "Add a field")
        page.keyboard.type("total\n")
        expect(page.get_by_role("alert")).to_contain_text("changed the same setting")
        page.wait_for_load_state()
        press(page, "Save")
        expect(page.get_by_role("status")).to_contain_text("Settings saved.")
        assert "backed: {ttl: 6d, key_case: lower, fields: {total: number}}" in file.read_text()
    finally:
        file.write_text(before)
        owner.publish()
