"""The recipes of docs/integrations.md, against requests built as their senders build them."""

import base64
import hmac
import json
import time
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from stripe import WebhookSignature

from tests.server.test_api import API, settled
from tests.support.manual import PAGES
from tests.support.model_server import Call, ModelServer
from tests.support.projects import write_project
from tests.support.server import Server

pytestmark = pytest.mark.slow

PAGE = PAGES["integrations.md"]
SECRETS = {"SHOPIFY_SECRET": "shpss_1", "WOO_SECRET": "woo123", "STRIPE_SECRET": "whsec_abc"}


@pytest.fixture(scope="module")
def model():
    with ModelServer() as model:
        yield model


@pytest.fixture(scope="module")
def shop(tmp_path_factory, model):
    files = {block.splitlines()[0].removeprefix("# "): block for block in PAGE.blocks("yaml")}
    files["deskhand.yaml"] = {"name": "shop", "model": model.setting}
    files[".env"] = "".join(f"{name}={value}\n" for name, value in SECRETS.items())
    with Server(write_project(tmp_path_factory.mktemp("shop"), files)) as server:
        server.client("admin"), server.client()
        yield server


def in_base64(secret, body):
    return base64.b64encode(hmac.digest(SECRETS[secret].encode(), body.encode(), "sha256"))


def deliver(shop, process, body, headers):
    headers = {"Content-Type": "application/json", **headers}
    answer = shop.client().post(f"/hooks/shop/{process}", content=body, headers=headers)
    assert answer.status_code == 202, answer.text
    return settled(shop.client("admin"), answer.json()["id"], "succeeded")


def record(shop, collection, key):
    return shop.client("admin").get(f"{API}/collections/{collection}/records/{key}").json()


def shopify(shop, second, status, number=1001, topic="orders/updated", guest=False):
    order = {"id": 820982911946154508, "order_number": number, "financial_status": status}
    order |= {"fulfillment_status": None, "total_price": "12.50", "currency": "EUR"}
    body = json.dumps(order | {"customer": None if guest else {"id": 115310627314723954}})
    headers = {
        "X-Shopify-Topic": topic,
        "X-Shopify-Hmac-Sha256": in_base64("SHOPIFY_SECRET", body),
        "X-Shopify-Shop-Domain": "tea.myshopify.com",
        "X-Shopify-Event-Id": f"event-{number}-{second}",
        "X-Shopify-Triggered-At": f"2030-03-29T18:00:{second:02}.877041743Z",
    }
    return deliver(shop, "shopify", body, headers)


def test_shopify_keeps_the_newest_state_of_an_order(shop):
    shopify(shop, 1, "pending", topic="orders/create")
    paid, refunded = shopify(shop, 2, "paid"), shopify(shop, 4, "refunded")
    assert shopify(shop, 2, "paid")["id"] == paid["id"] != refunded["id"]
    assert shopify(shop, 3, "partially_refunded")["output"] == "outdated"
    shopify(shop, 5, "voided", topic="products/update")
    order = record(shop, "orders", 1001)
    assert (order["value"]["payment"], order["customer"]) == ("refunded", "115310627314723954")
    assert "x-shopify-hmac-sha256" not in paid["headers"]


def test_shopifys_events_may_come_at_once(shop):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda n: shopify(shop, n, str(n), 1002, guest=True), [4, 1, 3, 2]))
    order = record(shop, "orders", 1002)
    assert (order["value"]["payment"], order["customer"]) == ("4", None)


def woocommerce(shop, number, second, status, customer=0):
    order = {"id": number, "number": str(number), "status": status, "customer_id": customer}
    order |= {
        "total": "9.00",
        "currency": "EUR",
        "date_modified_gmt": f"2030-01-01T10:00:0{second}",
    }
    order["line_items"] = [{"name": "Чай", "parent_name": None, "price": 0.5}] * 500
    body = json.dumps(order, separators=(",", ":"))
    headers = {
        "X-WC-Webhook-Topic": "order.updated",
        "X-WC-Webhook-Signature": in_base64("WOO_SECRET", body),
        "X-WC-Webhook-ID": "3",
        "X-WC-Webhook-Delivery-ID": "the same within a second",
    }
    return deliver(shop, "woocommerce", body, headers)


def test_woocommerce_pings_and_then_sends_orders(shop):
    assert shop.client().post("/hooks/shop/woocommerce", data={"webhook_id": 3}).status_code == 200
    first = woocommerce(shop, 727, 1, "processing", customer=26)
    assert woocommerce(shop, 727, 1, "processing", customer=26)["id"] == first["id"]
    woocommerce(shop, 728, 1, "on-hold")
    woocommerce(shop, 727, 3, "completed", customer=26)
    assert woocommerce(shop, 727, 2, "on-hold", customer=26)["output"] == "outdated"
    orders = [record(shop, "orders", number) for number in (727, 728)]
    assert [(each["value"]["status"], each["customer"]) for each in orders] == [
        ("completed", "26"),
        ("on-hold", None),
    ]


def test_stripe_records_a_payment_once_and_only_when_it_is_freshly_signed(shop):
    def event(id, status):
        session = {"id": "cs_1", "object": "checkout.session", "payment_status": status}
        session |= {"client_reference_id": "c7", "amount_total": 1250, "currency": "eur"}
        return json.dumps({"id": id, "object": "event", "data": {"object": session}}, indent=2)

    def signed(body, age=0, secret=SECRETS["STRIPE_SECRET"]):
        header = WebhookSignature.generate_signature_header(body, secret, int(time.time()) - age)
        return {"Stripe-Signature": header}

    unpaid, paid = event("evt_1", "unpaid"), event("evt_2", "paid")
    deliver(shop, "stripe", unpaid, signed(unpaid))
    for headers, cause in [
        (signed(paid, age=400), "clock"),
        (signed(paid, age=-400), "clock"),
        (signed(paid, secret="whsec_other"), "Stripe-Signature"),
        (signed(unpaid), "Stripe-Signature"),
        ({}, "Stripe-Signature"),
    ]:
        answer = shop.client().post("/hooks/shop/stripe", content=paid, headers=headers)
        assert (answer.status_code, cause in answer.text) == (401, True)
    assert record(shop, "payments", "cs_1")["error"]["code"] == "not_found"
    runs = {deliver(shop, "stripe", paid, signed(paid, age))["id"] for age in (200, 0)}
    payment = record(shop, "payments", "cs_1")
    assert (len(runs), payment["value"]["amount"], payment["customer"]) == (1, 1250, "c7")


@pytest.fixture
def open_webui(shop, model):
    model.requests.clear()

    def ask(content, task="", token=(), **options):
        [written] = PAGE.blocks("json")
        headers = json.loads(written.replace("{{USER_ID}}", "u-1").replace("{{TASK}}", task))
        key = shop.client("chat", *token).headers["Authorization"].split()[1]
        with openai.OpenAI(base_url=f"{shop.url}/v1", api_key=key, default_headers=headers) as api:
            messages = [{"role": "user", "content": content}]
            answer = api.chat.completions.create(model="sales", messages=messages, **options)
            if options.get("stream"):
                return "".join(chunk.choices[0].delta.content or "" for chunk in answer)
            return answer.choices[0].message.content

    return ask


@pytest.mark.parametrize(
    ("options", "customer"),
    [({}, "u-1"), ({"user": "forged"}, "u-1"), ({"token": ("--customer", "c7")}, "c7")],
)
def test_open_webuis_user_is_the_customer(shop, model, open_webui, options, customer):
    key = "-".join(["lead", *options])
    model.will(Call("datastore_set", {"collection": "leads", "key": key, "value_json": "1"}), "Ok")
    assert open_webui("Call me", stream=True, **options) == "Ok"
    assert record(shop, "leads", key)["customer"] == customer


def task_prompt(field):
    history = '<chat_history>\nUSER: Call me, "tags": 1\nASSISTANT: Saved.\n</chat_history>'
    return f'### Task:\nDescribe it.\n### Output:\nJSON format: {{ "{field}": 1 }}\n{history}'


@pytest.mark.parametrize(
    ("task", "answer"),
    [
        ("title_generation", {"title": 'Call me, "tags": 1'}),
        ("tags_generation", {"tags": []}),
        ("follow_up_generation", {"follow_ups": []}),
        ("query_generation", {"queries": []}),
    ],
)
def test_open_webuis_tasks_are_not_turns(shop, model, open_webui, task, answer):
    before, [field] = shop.client("admin").get(f"{API}/conversations").json(), answer
    for marked in (task, "", "{{TASK}}"):
        assert json.loads(open_webui(task_prompt(field), marked, stream=not marked)) == answer
    assert list(json.loads(open_webui("A prompt of the admin's own", task))) == [field]
    for prompt, marked in [("Which emoji?", "emoji_generation"), (task_prompt("prompt"), "")]:
        with pytest.raises(openai.BadRequestError, match="task model"):
            open_webui(prompt, marked)
    assert model.requests == []
    assert shop.client("admin").get(f"{API}/conversations").json() == before


def test_a_question_about_a_document_is_a_turn(open_webui):
    assert open_webui("### Task:\nAnswer from this.\n<context>Tea</context>\nWhat is it?") == "OK."


def test_an_attachment_is_never_dropped_in_silence(model, open_webui):
    def image(size):
        return {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{'A' * size}"}}

    open_webui([{"type": "text", "text": "It came torn"}, image(8), {"type": "file", "file": {}}])
    said = model.texts("user")[-1]
    assert "It came torn\n[A file was attached" in said and '[Attached file: "image"' in said
    assert open_webui([{"type": "text", "text": ""}, image(8)]) == "OK."
    with pytest.raises(openai.APIStatusError, match=r"413.*over 10MB"):
        open_webui([image(15_000_000)])
