import pytest

from deskhand import Project
from tests.support.projects import write_project

SAVE = {"op": "set", "collection": "c", "key": "k", "value": 1}
FILES = {
    "processes/outer.yaml": {
        "nodes": [
            {"data": {**SAVE, "customer": "{{ headers['X-Buyer'] | default(none) }}"}},
            {"approval": {"question": "Go on?"}},
            {"id": "inner", "process": {"name": "inner"}},
        ],
        "output": "{{ nodes.inner }}",
    },
    "processes/inner.yaml": {"nodes": [{"stop": "{{ headers.get('X-Buyer', 'nobody') }}"}]},
}


@pytest.fixture
def open_shop(tmp_path, database_url):
    folder = write_project(tmp_path, FILES)
    return lambda: Project.open(folder, env={"DESKHAND_DATABASE_URL": database_url})


async def test_headers_outlast_the_process_that_took_them(open_shop):
    async with open_shop() as shop:
        id = await shop.runs.enqueue("outer", trigger="webhook", headers={"x-buyer": "c7"})
    async with open_shop() as shop:
        await shop.runs.settle(id)
        await shop.runs.answer(id, True)
        assert (await shop.runs.settle(id)).output == "c7"
        assert (await shop.run("inner")).output == "nobody"


@pytest.mark.parametrize("customer", ["c7", "2"])
async def test_erasure_finds_a_customer_who_is_named_only_in_a_header(open_shop, customer):
    async with open_shop() as shop:
        theirs = await shop.runs.enqueue("outer", headers={"x-buyer": customer})
        other = await shop.runs.enqueue("outer", headers={"content-length": "2"})
        await shop.erase_customer(customer)
        erased = await shop.runs.get(theirs)
        assert (erased.status, erased.headers) == ("cancelled", None)
        assert (await shop.runs.get(other)).headers == {"content-length": "2"}
