import pytest

from deskhand.transfer import export, import_file
from tests.records.conftest import configure, records, store  # noqa: F401


@pytest.fixture
def load(records, tmp_path):  # noqa: F811
    """Imports text or bytes into `items`, keyed by `code`."""

    async def load(content, name="items.csv", collection="items", key="code", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return await import_file(records, collection, path, key=key, **options)

    return load


@pytest.fixture
def exported(records):  # noqa: F811
    async def exported(format, collection="items"):
        return b"".join([chunk async for chunk in export(records, collection, format)])

    return exported


@pytest.fixture
def values(records):  # noqa: F811
    async def values(collection="items"):
        page = await records.query(collection, limit=1000)
        return {record.key: record.value for record in page.records}

    return values
