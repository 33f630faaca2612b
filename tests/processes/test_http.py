import json

import pytest

from tests.support.service import Service


@pytest.fixture
def service():
    with Service() as service:
        yield service


async def test_a_request_keeps_its_key_and_its_secret_stays_out_of_the_journal(
    open_shop, service, tmp_path
):
    process = """
        nodes:
          - id: call
            http:
              url: "${API}/orders/{{ input.id }}"
              headers: {Authorization: "Bearer ${TOKEN}"}
              query: {note: "{{ input.id }}"}
              json: {said: "{{ input.said }}"}
            retry: {attempts: 3, backoff: 0s}
        output: "{{ nodes.call.body.json }}"
        """
    service.statuses = [503, 429]
    async with open_shop(env={"API": service.origin, "TOKEN": "hunter2"}, call=process) as shop:
        run = await shop.run("call", {"id": "../a?b&c", "said": "${TOKEN}"})
        await shop.run("call", {"id": 1, "said": ""})
    keys = [request.headers["Idempotency-Key"] for request in service.requests]
    assert keys[0] == keys[1] == keys[2] != keys[3]
    sent = service.requests[0]
    assert (sent.method, sent.path) == ("POST", "/orders/..%2Fa%3Fb%26c?note=..%2Fa%3Fb%26c")
    assert sent.headers["Authorization"] == "Bearer hunter2"
    assert run.output == json.loads(sent.body) == {"said": "${TOKEN}"}
    assert not any(b"hunter2" in file.read_bytes() for file in tmp_path.glob(".deskhand/*"))


async def test_a_host_that_a_template_yields_passes_the_guards(open_shop, service):
    processes = {
        "whole": 'nodes: [http: {url: "{{ input.url }}"}]',
        "tail": 'nodes: [http: {url: "http://127.0.0.1{{ input.port }}"}]',
        "page": 'nodes: [web: {tool: browse_url, args: {url: "{{ input.url }}"}}]',
        "header": {"nodes": [{"http": {"url": service.origin, "headers": {"X": "{{ input.x }}"}}}]},
    }
    given = {"url": service.origin, "port": service.origin[16:], "x": "a\r\nInjected: 1"}
    async with open_shop(**processes) as shop:
        codes = [(await shop.run(name, given)).error["code"] for name in processes]
    assert codes == ["address_not_allowed"] * 3 + ["invalid_arguments"]
    assert service.requests == []
    async with open_shop(env={"DESKHAND_ALLOW_HOSTS": "127.0.0.1"}, **processes) as shop:
        assert [(await shop.run(name, given)).error for name in ("whole", "page")] == [None, None]


async def test_a_refusal_fails_the_run_unless_the_process_reads_the_status(open_shop, service):
    blind = f"nodes: [{{id: call, http: {{url: '{service.origin}'}}}}]"
    service.statuses = [404, 404]
    async with open_shop(blind=blind, looks=blind + "\noutput: '{{ nodes.call.status }}'") as shop:
        assert "404" in (await shop.run("blind")).error["message"]
        assert (await shop.run("looks")).output == 404
