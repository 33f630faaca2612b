import pytest

from tests.released.shop import answer, lay_out
from tests.support.model_server import ModelServer
from tests.support.server import Server
from tests.support.site import Site
from tests.support.surface import clean_environment, run_command
from tests.support.telegram import BotApi


@pytest.fixture(scope="package")
def bot():
    with BotApi() as api:
        yield api


@pytest.fixture(scope="package")
def model():
    with ModelServer(otherwise=answer) as server:
        yield server


@pytest.fixture(scope="package")
def site():
    with Site() as site:
        yield site


@pytest.fixture
def folder(tmp_path, model, bot, site):
    return lay_out(tmp_path / "shop", model, bot, site)


@pytest.fixture(scope="package")
def server(tmp_path_factory, model, bot, site):
    folder = lay_out(tmp_path_factory.mktemp("served"), model, bot, site)
    server = Server(folder, "--host", "127.0.0.1")
    with clean_environment():
        made = run_command(folder, "token", "create", "--role", "admin", "--name", "boss")
        server.admin_token = made.stdout.strip()
        server.__enter__()
    yield server
    server.__exit__()
