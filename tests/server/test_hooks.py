import base64
import hmac

import pytest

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
