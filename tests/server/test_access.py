import re

from tests.support.model_server import Call, echo_result
from tests.support.projects import deskhand, write_project

API = "/api/projects/shop"
PUBLIC = ("/healthz", "/readyz", "/hooks/", "/channels/")
FOR_CHAT = (
    "/agents",
    "/agents/{agent}/messages",
    "/models",
    "/models/{model}",
    "/chat/completions",
)


def routes(served):
    for path, methods in served.client().get("/openapi.json").json()["paths"].items():
        if not path.startswith(PUBLIC):
            yield from ((method, path) for method in methods)


def status(client, method, path, project="shop", **options):
    address = re.sub(r"\{\w+\}", "404", path.replace("{project}", project))
    # A body that no route accepts, so that a caller who gets in changes nothing.
    return client.request(method, address, json={"nonsense": 1}, **options).status_code


def test_every_route_with_no_token_each_role_and_another_projects_token(served, tmp_path):
    database = f"sqlite:///{served.folder}/.deskhand/deskhand.db"
    other = write_project(tmp_path, {"deskhand.yaml": {"name": "other"}})
    made = deskhand(other, "token", "create", "--role", "admin", DESKHAND_DATABASE_URL=database)
    foreign = {"Authorization": f"Bearer {made.stdout.strip()}"}
    nobody, bound = served.client(), served.client("admin", "--customer", "c1")
    assert len(list(routes(served))) > 35
    for method, path in routes(served):
        for_chat = path.endswith(FOR_CHAT)
        for_manager = not re.search("/publications|/tokens", path)
        assert status(nobody, method, path) == 401, path
        assert status(nobody, method, path, headers={"Authorization": "Bearer dh_x"}) == 401, path
        for project in ("shop", "other"):
            assert status(nobody, method, path, project, headers=foreign) == 403, path
        for role, allowed in [("admin", True), ("manager", for_manager), ("chat", for_chat)]:
            answer = status(served.client(role), method, path)
            assert answer not in (401, 500)
            assert (answer != 403) == allowed, (role, path)
        assert (status(bound, method, path) != 403) == (for_chat or "/mcp/" in path), path
        if "{project}" in path:
            assert status(served.client("admin"), method, path, "other") == 403, path


def test_one_customer_cannot_reach_anothers_conversation_memory_or_records(served, scripted):
    admin, theirs = served.client("admin"), served.client("chat", "--customer", "mallory")
    admin.put(f"{API}/collections/orders/records/7", json={"value": "private", "customer": "ann"})
    scripted.will(Call("memory_save", {"fact": "Has a private wish."}), "Noted.")
    messages = f"{API}/agents/support/messages"
    ann = admin.post(messages, json={"text": "My private wish", "customer": "ann"}).json()
    scripted.requests.clear()

    asked = {"text": "Tell me"}
    completion = {"model": "support", "messages": [{"role": "user", "content": "Tell me"}]}
    assert theirs.post(messages, json={**asked, "customer": "ann"}).status_code == 403
    assert (
        theirs.post("/v1/chat/completions", json={**completion, "user": "ann"}).status_code == 403
    )
    assert theirs.post(
        messages, json={**asked, "conversation": ann["conversation"]}
    ).is_client_error
    assert theirs.post(messages, json={**asked, "conversation": "widget:ann"}).status_code == 403
    for address, body in [(messages, asked), ("/v1/chat/completions", completion)]:
        scripted.will(Call("datastore_get", {"collection": "orders", "key": "7"}), echo_result)
        assert "no record" in theirs.post(address, json=body).text
    assert "private" not in str(scripted.requests)


def test_a_token_is_stored_hashed_limited_and_revoked_at_once(served):
    admin = served.client("admin")
    made = admin.post(f"{API}/tokens", json={"role": "chat", "per_minute": 2}).json()
    headers = {"Authorization": f"Bearer {made['token']}"}
    answers = [served.client().get("/v1/models", headers=headers) for _ in range(3)]
    assert [answer.status_code for answer in answers] == [200, 200, 429]
    assert 0 < int(answers[2].headers["Retry-After"]) <= 60
    assert made["id"] in deskhand(served.folder, "token", "list").stdout
    assert deskhand(served.folder, "token", "revoke", made["id"]).returncode == 0
    assert served.client().get("/v1/models", headers=headers).status_code == 401
    stored = b"".join(file.read_bytes() for file in served.folder.glob(".deskhand/*"))
    assert made["token"].encode() not in stored + served.log.encode()
