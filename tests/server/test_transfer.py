"""What the server has to do with import and export."""

import io
import json

import httpx2
import openpyxl
import pytest
from starlette.requests import Request
from starlette.responses import PlainTextResponse

from deskhand import Project, limits
from deskhand.server.observing import Metrics, Observer
from deskhand.transfer import FORMATS, export, import_file
from tests.server.test_api import settled
from tests.support.projects import write_project
from tests.support.server import Server


async def test_a_long_id_from_a_webhook_survives_an_edit_and_every_export(tmp_path):
    saving = {"data": {"op": "set", "collection": "orders", "key": "a", "value": "{{ input }}"}}
    process = {"trigger": {"webhook": {"public": True}}, "nodes": [saving]}
    with Server(write_project(tmp_path, {"processes/order.yaml": process})) as server:
        run = server.client().post("/hooks/shop/order", content=b'{"id":9007199254740993}')
        settled(server.client("admin"), run.json()["id"], "succeeded")

    async with Project.open(tmp_path) as shop:
        await shop.records.merge("orders", "a", {"status": "paid"})
        for format in FORMATS:
            content = b"".join([chunk async for chunk in export(shop.records, "orders", format)])
            if format == "xlsx":
                cell = openpyxl.load_workbook(io.BytesIO(content)).active["B2"]
                assert cell.value == "9007199254740993"
            else:
                assert b"9007199254740993" in content
            (tmp_path / "file").write_bytes(content)
            await import_file(shop.records, format, tmp_path / "file", key="id")
            record = await shop.records.get(format, "9007199254740993")
            assert json.dumps(record.value) == '{"id": 9007199254740993, "status": "paid"}'


@pytest.mark.parametrize(
    "method, path, stated, status",
    [
        ("POST", "/data/orders/import", None, 200),
        ("POST", "/data/orders/import", limits.IMPORT_BYTES + 1, 413),
        ("PUT", "/records/import", None, 413),
        ("POST", "/hooks/shop/import", None, 413),
        ("POST", "/mcp/shop/import", None, 413),
    ],
)
async def test_only_an_import_may_carry_a_large_body(method, path, stated, status):
    async def reading(scope, receive, send):
        await Request(scope, receive).body()
        await PlainTextResponse("Read.")(scope, receive, send)

    transport = httpx2.ASGITransport(Observer(reading, Metrics()))
    headers = {"Content-Length": str(stated)} if stated else {}
    async with httpx2.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
        answer = await client.request(method, path, content=b" " * 2_000_000, headers=headers)
    assert answer.status_code == status
