import pytest

from deskhand import Project
from tests.support.projects import write_project

FILES = {
    "files/faq/returns.md": "# Returns\n\nUnopened tea can be returned within 14 days.",
    "files/faq/delivery.md": "# Delivery\n\nA courier brings your parcel in two days.",
    "files/staff/wages.md": "# Wages\n\nA courier earns 900 a month.",
}


@pytest.fixture
def folder(tmp_path, model):
    knowledge = {"help": {"files": ["faq/**"]}, "staff": {"files": ["staff"]}}
    agent = {"instructions": "Help.", "model": model.setting, "knowledge": ["help"]}
    settings = {"name": "shop", "knowledge": knowledge}
    files = {"deskhand.yaml": settings, "agents/support.yaml": agent, **FILES}
    return write_project(tmp_path / "shop", files)


@pytest.fixture
def opened(folder, database_url, clock):
    """Open the project, as often as there are to be replicas."""
    env = {"DESKHAND_DATABASE_URL": database_url}
    return lambda **options: Project.open(folder, env=env, clock=clock, **options)


@pytest.fixture
async def shop(opened):
    async with opened() as shop:
        yield shop
