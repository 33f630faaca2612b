import base64
import hmac
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stripe import SignatureVerificationError, WebhookSignature

from deskhand.server.signatures import is_signed
from tests.server.conftest import HOOK_SECRET
from tests.server.test_api import API, settled


def signature(body, secret=HOOK_SECRET):
    return hmac.digest(secret.encode(), body, "sha256")


def run_count(served):
    return len(served.client("admin").get(f"{API}/runs?limit=1000").json()["runs"])


def test_each_spelling_of_a_signature_is_accepted_and_a_repeat_gives_the_first_run(served):
    body = b'{"id": 9007199254740993}'
    digest = signature(body)
    answers = [
        served.client().post("/hooks/shop/signed", content=body, headers={"X-Signature": proof})
        for proof in (digest.hex(), f"sha256={digest.hex().upper()}", base64.b64encode(digest))
    ]
    [(status, id)] = {(answer.status_code, answer.json()["id"]) for answer in answers}
    assert status == 202
    assert settled(served.client("admin"), id, "succeeded")["output"] == {"id": 9007199254740993}


def test_a_ping_or_a_wrong_proof_starts_nothing(served):
    post, body, before = served.client().post, b'{"id": 1}', run_count(served)

    def signed(process, content, secret=HOOK_SECRET):
        headers = {"X-Signature": signature(content, secret).hex()}
        return post(f"/hooks/shop/{process}", content=content, headers=headers).status_code

    assert post("/hooks/shop/signed", data={"webhook_id": 3}).status_code == 200
    assert post("/hooks/shop/signed", content=body).status_code == 401
    assert post("/hooks/shop/tokened", data={"webhook_id": 3}).status_code == 401
    assert post("/hooks/shop/tokened?token=wrong", content=body).status_code == 401
    assert signed("signed", body, "wrong") == 401
    assert signed("unset", body, "") == 409
    assert signed("signed", b'{"other": 1}') == signed("signed", b"{id") == 400
    assert signed("pay", body) == 404
    assert run_count(served) == before
    by_query = f"/hooks/shop/tokened?token={HOOK_SECRET}"
    assert post(by_query, content=body, auth=("proxy", "password")).status_code == 202
    as_bearer = {"Authorization": f"bearer {HOOK_SECRET}"}
    assert post("/hooks/shop/tokened", content=body, headers=as_bearer).status_code == 202
    assert HOOK_SECRET not in served.log
    assert "${HOOK_THAT_IS_NOT_SET}" in served.log


@pytest.mark.parametrize("files", [None, {"photo": b"\xff"}])
def test_a_form_becomes_the_input(served, files):
    form = {"id": "чай", "tag": ["a", "b"]}
    answer = served.client().post("/hooks/shop/open", data=form, files=files)
    assert settled(served.client("admin"), answer.json()["id"], "succeeded")["output"] == form


def test_a_form_of_very_many_parts_is_refused(served):
    answer = served.client().post("/hooks/shop/open", files=[("id", (None, "1"))] * 5000)
    assert answer.status_code == 400
    assert "Too many fields" in answer.text


def test_templates_see_headers_in_any_case_but_no_credential(served):
    hidden = ["Cookie", "Authorization", "X-Api-Key", "X-Hub-Signature-256", "X-Gitlab-Token"]
    sent = [(name, "private") for name in hidden]
    sent += [("X-Door", HOOK_SECRET), ("X-Original-Uri", "/hooks?token=hook%2Dsecret")]
    sent += [("X-Topic", "чай".encode()), ("X-Author", "a"), ("X-Author", "b")]

    def post(event):
        headers = [*sent, ("X-Event-Id", event), ("Idempotency-Key", "k")]
        return served.client().post("/hooks/shop/headed", json={"id": 1}, headers=headers)

    first, repeat, second = (post(event).json()["id"] for event in ("e1", "e1", "e2"))
    assert first == repeat != second
    run = settled(served.client("admin"), first, "succeeded")
    assert run["input"] == {"id": 1}
    assert run["output"] == {"topic": "чай", "all": run["headers"]}
    assert (run["headers"]["x-author"], run["headers"]["idempotency-key"]) == ("a, b", "k")
    assert "private" not in str(run) and "secret" not in str(run)
    assert post("e" * 40_000).status_code == 413
    unnamed = served.client().post("/hooks/shop/headed", headers={"X-Door": HOOK_SECRET})
    assert unnamed.status_code == 400
    assert "'X-Event-Id' is missing" in unnamed.text


@given(st.text(), st.lists(st.sampled_from(["right", "wrong", "v0", "junk"]), max_size=4))
def test_stripes_own_library_agrees_on_which_signatures_hold(body, kinds):
    now = int(time.time())

    def digest(secret):
        return WebhookSignature.generate_signature_header(body, secret, now).partition("v1=")[2]

    items = {"right": f"v1={digest('s')}", "wrong": f"v1={digest('old')}"}
    items |= {"v0": f"v0={digest('s')}", "junk": "destination=we_1"}
    header = ",".join([f"t={now}", *map(items.get, kinds)])
    try:
        expected = WebhookSignature.verify_header(body, header, "s", 300)
    except SignatureVerificationError:
        expected = False
    assert is_signed("stripe-signature", header, b"s", body.encode()) == expected


@pytest.mark.parametrize("header", ["", "t=,v1=", "t=²,v1=é", f"t={'9' * 5000},v1=a", "v1"])
def test_a_malformed_stripe_signature_does_not_hold(header):
    assert not is_signed("Stripe-Signature", header, b"s", b"{}")
