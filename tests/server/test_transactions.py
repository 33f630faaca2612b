from concurrent.futures import ThreadPoolExecutor

import pytest

API = "/api/projects/shop"


@pytest.fixture
def api(served):
    return served.client("manager")


def commit(api, *writes, checks=(), **headers):
    body = {"checks": list(checks), "writes": list(writes)}
    return api.post(f"{API}/transactions", json=body, headers=headers)


def write(op, address, **arguments):
    collection, _, key = address.partition("/")
    return {"op": op, "collection": collection, **({"key": key} if key else {}), **arguments}


def get(api, address):
    return api.get(f"{API}/collections/{address.replace('/', '/records/')}").json()


def test_every_kind_of_write_is_made_in_order_and_once(api):
    writes = [
        write("set", "t_pool/a", value={"off": 5}, ttl="never"),
        write("merge", "t_pool/a", value={"id": 9007199254740993}),
        write("take", "t_pool", into="t_given", customer="c7"),
        write("claim", "t_seats/1"),
        write("increment", "t_seats/sold", by=2, maximum=2),
        write("delete", "t_seats/1"),
    ]
    absent = [{"collection": "t_pool", "key": "a", "version": 0}]
    first, again = (commit(api, *writes, checks=absent, **{"Idempotency-Key": "t"}) for _ in "ab")
    record = get(api, "t_pool/a")
    assert first.json() == again.json()
    assert first.json()["results"] == [
        {"key": "a", "version": record["version"] - 1},
        {"key": "a", "version": record["version"]},
        {"taken": True, "key": "a", "value": {"off": 5, "id": 9007199254740993}},
        {"claimed": True, "created": True},
        {"incremented": True, "value": 2},
        {"deleted": True},
    ]
    assert commit(api, writes[0], **{"Idempotency-Key": "t"}).status_code == 400
    [change] = api.get(f"{API}/collections/t_given/history/a").json()["changes"]
    assert change["author"]["person"].startswith("token ")


def test_a_refusal_names_its_place_and_saves_nothing(api):
    [saved] = commit(api, write("set", "t_held/k", value=1)).json()["results"]
    held, first = {"collection": "t_held", "key": "k"}, write("set", "t_never/k", value=1)
    for checks, writes, status, part in [
        ([{**held, "version": 0}], [], 412, "checks.0"),
        ([{**held, "version": saved["version"] + 1}], [], 412, "checks.0"),
        ([{**held, **saved}, {**held, **saved, "key": "gone"}], [], 412, "checks.1"),
        ([held], [], 400, "version"),
        ([], [write("delete", "t_held/k", if_version=0)], 412, "writes.1"),
        ([], [write("claim", "t_held/k")], 409, "writes.1"),
        ([], [write("increment", "t_held/k", maximum=1)], 409, "maximum"),
        ([], [write("take", "t_empty", into="t_held")], 409, "t_empty"),
        ([], [write("merge", "t_held/k", value={})], 400, "writes.1"),
        ([], [write("set", "t_held/k", value="x" * 300_000)], 413, "writes.1"),
        ([], [write("set", "t_held/k", valeu=1)], 400, "valeu"),
        ([], [write("put", "t_held/k", value=1)], 400, "'set'"),
        ([], [first] * 1000, 400, "1,000"),
    ]:
        answer = commit(api, first, *writes, checks=checks)
        assert (answer.status_code, part in answer.text) == (status, True), answer.text
    assert get(api, "t_never/k")["error"]["code"] == "not_found"


def test_one_of_those_who_read_the_same_version_wins(api):
    def pay(number):
        absent = [{"collection": "t_paid", "key": "1001", "version": 0}]
        writes = write("set", "t_paid/1001", value=number), write("increment", "t_paid/count")
        return commit(api, *writes, checks=absent).status_code

    with ThreadPoolExecutor(8) as threads:
        assert sorted(threads.map(pay, range(8))) == [200] + [412] * 7
    assert get(api, "t_paid/count")["value"] == 1


def test_a_chat_token_may_not_commit(served):
    assert commit(served.client("chat"), write("set", "t_never/k", value=1)).status_code == 403
