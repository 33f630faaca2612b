import pytest

from deskhand.config.environment import Environment
from deskhand.models import Models


@pytest.fixture
async def models_with(tmp_path):
    """Makes `Models` with an empty cache, and by default no hub."""
    made = []

    def make(**variables):
        apart = {"DESKHAND_CACHE_DIR": str(tmp_path / "cache"), "HF_ENDPOINT": "http://127.0.0.1:9"}
        made.append(Models(Environment({**apart, **variables}), tmp_path))
        return made[-1]

    yield make
    for models in made:
        await models.close()
