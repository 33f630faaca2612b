import re
import threading
from html import unescape

import pytest

from tests.server.console.crawler import ROUTES, Crawler, route_of
from tests.support.console import PASSWORD, Person, Shop, browser, tab
from tests.support.files import attachment, photo
from tests.support.model_server import Call
from tests.support.projects import write_file
from tests.support.waiting import until

CUSTOMER = "anna"


def test_no_page_repeats_an_id(owner):
    """Check one page of each route in the HTML alone. The slow test checks what scripts add."""
    waiting, seen = ["/console/data", f"/console/customer?id={CUSTOMER}"], set()
    for address in waiting:
        if route_of(address) not in seen and "export" not in address:
            seen.add(route_of(address))
            page = owner.get(address).text
            ids = re.findall(r'\sid="([^"]*)"', page)
            assert sorted(ids) == sorted(set(ids)), address
            waiting += map(unescape, re.findall(r'<a [^>]*href="(/console/[^"]*)"', page))
    assert {"/console/customer", "/console/agents/{agent}", "/console/tokens"} <= seen


def seed(shop, owner):
    """Give each page something to show, and each button something of its own to use up."""
    api, project = shop.server.client("admin"), "/api/projects/shop"

    def post(path, **body):
        return api.post(project + path, json=body).raise_for_status().json()

    for number in range(55):
        record = {"value": {"status": "new"}, "customer": CUSTOMER if number == 0 else None}
        api.put(f"{project}/collections/orders/records/{number}", json=record).raise_for_status()
    pages = [f"{shop.site}/{name}.html" for name in ("teas", "visit")]
    calls = [Call("browse_url", {"url": page}) for page in pages]
    shop.model.will(
        [*calls, Call("memory_save", {"fact": "Likes oolong."})], "Noted.", *["Hello."] * 5
    )
    post("/agents/support/messages", text="I like oolong.", customer=CUSTOMER)
    # The inbox opens its latest conversation, which waits, is unread and has a photo.
    shop.model.steps.insert(0, Call("hand_off", {"reason": "A torn bag"}))
    slip = [attachment("slip.png", photo())]
    post("/agents/support/messages", text="A person, please", customer=CUSTOMER, attachments=slip)
    owner.post("/console/knowledge", name="menu")
    owner.post("/console/knowledge/menu/sites", site=pages[1])
    write_file(shop.server.folder / "files/menu/cakes.md", "The medovik has honey.")
    look = "nodes: [knowledge: {name: menu, query: zeppelins}]"
    write_file(shop.server.folder / "processes/look.yaml", look)
    # Whatever the crawl types as a token, the bot must call nothing outside.
    owner.post("/console/channels/telegram", enabled="on", agent="support", api_url=shop.site)
    post("/publications", note="Knowledge")
    for process, status in [("ask", "waiting")] * 8 + [("broken", "failed"), ("look", "succeeded")]:
        run = f"{project}/runs/{post(f'/processes/{process}/runs')['id']}"
        until(lambda run=run, status=status: api.get(run).json()["status"] == status)
    for note in ("Second", "Third"):
        post("/publications", note=note)
    write_file(shop.server.folder / "files/unpublished.txt", "New prices")
    owner.post("/console/tokens", role="chat", name="the owner's")
    shop.server.token("chat")
    owner.invite("mali", "manager")


def wait_for_polls(shop, owner, page):
    """Pages ask for these after a while, and the crawl may never stay that long."""
    for name, value in owner.http.cookies.items():
        page.context.add_cookies([{"name": name, "value": value, "url": shop.server.url}])
    polled = threading.Event()
    shop.model.will(lambda request: polled.wait(60) and "It has shipped.")
    owner.post("/console/scenarios/run", name="where-is-my-order")
    with page.expect_response("**/inbox/counts"), page.expect_response("**/scenarios/state"):
        page.goto(f"{shop.server.url}/console/scenarios")
    page.goto("about:blank")
    page.context.clear_cookies()
    polled.set()
    until(lambda: not owner.get("/console/scenarios/state").json()["running"])


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_every_control_works_and_no_page_repeats_an_id(tmp_path):
    folder, upload = tmp_path / "shop", tmp_path / "teas.csv"
    write_file(folder / "processes/ask.yaml", "nodes:\n  - approval: {question: Sure}")
    write_file(folder / "processes/broken.yaml", "nodes: [fail: Broken]")
    write_file(upload, "id,price\nsencha,9\n")
    answers = {"username": "crawler", "old": PASSWORD, "password": PASSWORD, "confirm": CUSTOMER}

    with Shop.running(folder) as shop, browser() as chromium, tab(chromium, None) as page:
        owner = Person(shop.server.url).accept(shop.server.first_link, "owner")
        answers["site"] = f"{shop.site}/teas.html"
        crawler = Crawler(page, answers, upload)
        wait_for_polls(shop, owner, page)
        seed(shop, owner)
        invited = owner.post("/console/accounts", name="crawler", role="admin")
        crawler.crawl(re.search(r'value="(http[^"]+)"', invited.text)[1])

    # If a route was never served, the crawl has missed a control, or the control does not work.
    assert set(ROUTES) - crawler.served == set()
