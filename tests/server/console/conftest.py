from pathlib import Path

import pytest

from tests.support.console import Person, Shop


@pytest.fixture(scope="package")
def running_shop(tmp_path_factory):
    """One for all the tests, since starting takes seconds. Each uses keys of its own."""
    folder = tmp_path_factory.mktemp("shop")
    Path(folder, "processes").mkdir()
    Path(folder, "processes/sync.yaml").write_text(
        """
        trigger: {webhook: {public: true}}
        nodes:
          - data: {op: merge, collection: "{{ input.into }}", key: k, value: "{{ input.value }}"}
        """
    )
    Path(folder, "processes/each.yaml").write_text(
        """
        nodes:
          - for_each: input.items
            do: [process: {name: sync, input: {into: passes, value: {seen: "{{ item }}"}}}]
          - approval: {question: "{{ input.items[0] }}"}
          - approval: {question: Really}
        """
    )
    Path(folder, "processes/picky.yaml").write_text(
        """
        nodes:
          - for_each: ["", k]
            do: [{data: {op: get, collection: passes, key: "{{ item }}"}, on_error: continue}]
        """
    )
    Path(folder, "processes/typed.yaml").write_text(
        """
        input:
          required: [size, count]
          properties:
            size: {enum: [100, 250], description: Grams}
            count: {type: integer}
            gift: {type: boolean, default: true}
            teas: {type: array, items: {enum: [green, black]}}
            note: {type: string}
        nodes: [stop: done]
        """
    )
    with Shop.running(folder, JINA_READER_URL="http://127.0.0.1:9") as shop:
        yield shop


@pytest.fixture
def shop(running_shop):
    running_shop.model.steps.clear()
    return running_shop


@pytest.fixture(scope="package")
def owner(running_shop):
    return Person(running_shop.server.url).accept(running_shop.server.first_link, "owner")


@pytest.fixture(scope="package")
def manager(owner):
    return owner.invite("manager", "manager")


@pytest.fixture(scope="package")
def api(running_shop):
    client = running_shop.server.client("admin")
    client.base_url = f"{running_shop.server.url}/api/projects/shop"
    return client
