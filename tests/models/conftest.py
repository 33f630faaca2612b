from contextlib import asynccontextmanager
from functools import partialmethod

import pytest

from deskhand import Project
from deskhand.config.environment import Environment
from deskhand.models import Models
from tests.support.projects import write_project
from tests.support.providers import STAND_INS, DeepSeek


@pytest.fixture
async def models_with(tmp_path):
    """Make `Models` with an empty cache, and by default no hub."""
    made = []

    def make(**variables):
        apart = {"DESKHAND_CACHE_DIR": str(tmp_path / "cache"), "HF_ENDPOINT": "http://127.0.0.1:9"}
        made.append(Models(Environment({**apart, **variables}), tmp_path))
        return made[-1]

    yield make
    for models in made:
        await models.close()


@pytest.fixture(params=STAND_INS)
def provider(request, monkeypatch):
    """Start each provider's stand-in in turn, or those that the test names."""
    with request.param() as stand_in:
        if request.param is DeepSeek:
            from pydantic_ai.providers.deepseek import DeepSeekProvider

            # No variable moves this provider's address.
            moved = partialmethod(DeepSeekProvider.__init__, base_url=f"{stand_in.url}/v1")
            monkeypatch.setattr(DeepSeekProvider, "__init__", moved)
        yield stand_in


@pytest.fixture
def open_shop(migrated_folder, provider):
    """Open a project whose agent `support` uses the provider's stand-in."""

    @asynccontextmanager
    async def opened(agent=None, project=None, files=None, env=None):
        files = {
            "deskhand.yaml": {"name": "shop", "model": provider.model, **(project or {})},
            "agents/support.yaml": {"instructions": "You sell tea.", **(agent or {})},
            **(files or {}),
        }
        folder = write_project(migrated_folder, files)
        async with Project.open(folder, env=provider.variables | (env or {})) as shop:
            yield shop

    return opened
