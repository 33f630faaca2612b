import pytest

from tests.support.widget import Shop


@pytest.fixture(scope="module")
def running_shop(tmp_path_factory):
    with Shop.running(tmp_path_factory.mktemp("shop")) as shop:
        yield shop


@pytest.fixture
def shop(running_shop):
    running_shop.model.steps.clear()
    running_shop.model.requests.clear()
    running_shop.model.may_finish.set()
    yield running_shop
    running_shop.model.may_finish.set()
