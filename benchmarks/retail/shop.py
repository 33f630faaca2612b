"""Opens the retail project on a scripted model, and moves its records in and out."""

import asyncio
from contextlib import asynccontextmanager
from pathlib import Path

from ruamel.yaml import YAML

from deskhand import Project

AGENT = "retail"
COLLECTIONS = ("users", "orders", "products")
_PROJECT = Path(__file__).parent / "project"


def project_files(model):
    """Return the project as it is, but for its model."""
    paths = [*_PROJECT.glob("*/*.yaml"), *_PROJECT.glob("functions/*.py")]
    files = {str(path.relative_to(_PROJECT)): path.read_bytes() for path in paths}
    settings = YAML(typ="safe").load(_PROJECT / "deskhand.yaml")
    return files | {"deskhand.yaml": settings | {"model": model.setting}}


@asynccontextmanager
async def opened(folder, data, **env):
    async with Project.open(folder, env=env) as shop:
        await save(shop, data)
        yield shop


async def save(shop, data):
    await asyncio.gather(
        *(
            shop.records.set(collection, key, value, customer=value.get("user_id"))
            for collection, records in data.items()
            for key, value in records.items()
        )
    )


async def load(shop):
    data = {collection: {} for collection in COLLECTIONS}
    for collection, records in data.items():
        cursor = None
        while True:
            page = await shop.records.query(collection, limit=1000, cursor=cursor)
            records |= {record.key: record.value for record in page.records}
            if not (cursor := page.cursor):
                break
    return data


def changes(before, after):
    """Return the records that differ, as they are afterwards. A deleted one is None."""
    return {
        name: {
            key: after[name].get(key)
            for key in before[name].keys() | after[name].keys()
            if after[name].get(key) != before[name].get(key)
        }
        for name in COLLECTIONS
    }


def question_in(reply):
    return reply.question and reply.question.text
