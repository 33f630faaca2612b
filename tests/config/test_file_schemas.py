"""The published JSON Schemas are current, accept what Deskhand does, and refuse misspelt keys."""

import copy
import json
import random
import re

import pytest
from jsonschema import Draft7Validator

from deskhand import Project
from deskhand.config.agent import AgentSettings
from deskhand.config.document import Document
from deskhand.config.process import ProcessSettings
from deskhand.config.scenario import Scenario
from deskhand.project.file_schemas import file_schemas, schema_files
from deskhand.project.scaffold import create
from deskhand.project.settings import settings_type
from tests.support.manual import PAGES, ROOT
from tests.support.projects import deskhand

MODELS = {"agent": AgentSettings, "process": ProcessSettings, "scenario": Scenario}
KINDS = {"agents": "agent", "processes": "process", "scenarios": "scenario"}
NEEDED = {"name": "shop", "instructions": "Help.", "nodes": [{"stop": 1}]}
SHORT_FORMS = """
- web: {search: brave, cache_size: 1 gib, max_age: NEVER, robots: yes, allow_domains: ["${A}"]}
- web: {search: {searxng: {url: "${URL}"}}}
- {name: 2026, data: , model: [a, {name: b, base_url: c}], model_settings: {openai_store: true}}
- {mcp_servers: {7: {command: x, args: [8080, true, 1.5]}}, knowledge: {a: {files: "**"}}}
- channels: {whatsapp: {agent: a, phone_id: 1, secret: 2, token: 3, verify_token: 4}}
- {channels: {widget: {agent: a, origins: "${SITE}"}}, browser: {max_contexts: "4"}}
- {handoff: true, model_settings: {thinking: false}}
- {trigger: manual, nodes: [wait: "{{ input.time }}", http: {method: post, url: u}]}
- trigger: {manual: , record: {collection: a, on: created}}
- nodes: [data: {op: list, collection: a, limit: "{{ 5 }}"}, send: {channel: a, to: 5, text: b}]
"""
VALUES = [
    None,
    False,
    0,
    7,
    1.5,
    "7",
    "a",
    "on",
    "2d",
    "1GB",
    "${A}",
    "{{ a }}",
    [],
    ["a"],
    [7],
    {},
]


@pytest.fixture(scope="module")
def judges():
    return {kind: Draft7Validator(schema) for kind, schema in file_schemas().items()}


def model_of(kind):
    return MODELS.get(kind) or settings_type()


def is_accepted(kind, data):
    try:
        return bool(model_of(kind).model_validate(data))
    except ValueError:
        return False


def files_in(folder):
    for path in [folder / "deskhand.yaml", *sorted(folder.glob("*/*.yaml"))]:
        if kind := "deskhand" if path.parent == folder else KINDS.get(path.parent.name):
            yield kind, Document(path.name, path.read_text("utf-8")).data


def completed(given):
    """Return a part of a file as a whole one, for each kind of file that it could be from."""
    given, found = {"nodes": given} if isinstance(given, list) else given, []
    for kind in ("deskhand", *MODELS):
        rest = {key: each for key, each in NEEDED.items() if key in model_of(kind).model_fields}
        found += [(kind, rest | given)] * is_accepted(kind, rest | given)
    assert found, given
    return found


@pytest.fixture(scope="module")
def examples():
    blocks = [Document("", block).data for page in PAGES.values() for block in page.blocks("yaml")]
    return [
        *files_in(ROOT / "src/deskhand/example/shop"),
        *files_in(ROOT / "benchmarks/retail/project"),
        *(each for part in blocks + Document("", SHORT_FORMS).data for each in completed(part)),
    ]


def mappings_in(data):
    if isinstance(data, dict):
        yield data
    if isinstance(data, dict | list):
        for part in data.values() if isinstance(data, dict) else data:
            yield from mappings_in(part)


def test_the_published_schemas_are_current_and_describe_each_key():
    for path, text in schema_files().items():
        assert (ROOT / path).read_text("utf-8") == text, "Run 'deskhand schemas' in the repository."
        Draft7Validator.check_schema(schema := json.loads(text))
        for section in (each for each in mappings_in(schema) if "properties" in each):
            assert [
                key for key, its in section["properties"].items() if not its["description"]
            ] == []


def test_the_examples_fit(judges, examples):
    for kind, data in examples:
        judges[kind].validate(data)


def test_a_changed_example_fits_if_deskhand_takes_it_and_a_misspelt_one_does_not(judges, examples):
    chance, misspelt = random.Random(1), 0
    for _ in range(600):
        kind, data = copy.deepcopy(chance.choice(examples))
        section = chance.choice([each for each in mappings_in(data) if each])
        key = chance.choice(list(section))
        kept, section[key] = section[key], chance.choice(VALUES)
        if is_accepted(kind, data):
            judges[kind].validate(data)
        section |= {key: kept, f"{key}x": kept}
        try:
            model_of(kind).model_validate(data)
        except ValueError as error:
            if "extra_forbidden" in str(error):
                assert not judges[kind].is_valid(data), data
                misspelt += 1
    assert misspelt > 300
    assert not judges["agent"].is_valid({"instructions": "a", "model_settings": {"temprature": 1}})
    assert not judges["deskhand"].is_valid({"name": "a", "runs": {"keep": "30 days"}})


async def test_init_points_at_schemas_that_are_no_part_of_the_draft(tmp_path):
    for file in (tmp_path / path for path in create(tmp_path) if path.endswith(".yaml")):
        named = re.match(r"# yaml-language-server: \$schema=(.*)", text := file.read_text())
        schema = json.loads((file.parent / named[1]).read_text("utf-8"))
        Draft7Validator(schema).validate(Document("", text).data)
    for path in json.loads((tmp_path / ".vscode/settings.json").read_text())["yaml.schemas"]:
        assert (tmp_path / path).is_file()
    async with Project.open(tmp_path) as project:
        await project.publish()
        (tmp_path / "schemas/agent.schema.json").write_text("{}")
        assert await project.compare() == []
    assert deskhand(tmp_path, "schemas").returncode == 0
    assert "instructions" in (tmp_path / "schemas/agent.schema.json").read_text("utf-8")
