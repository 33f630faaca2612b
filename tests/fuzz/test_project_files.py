"""A project's YAML and its templates: any input gives a result or a Deskhand error."""

import copy
import json
from importlib.resources import files

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskhand.config.document import Document
from deskhand.config.environment import Environment
from deskhand.processes import templates
from deskhand.processes.frame import storable
from deskhand.processes.secrets import Secrets
from deskhand.project.validation import load
from tests.support.fuzzing import made_of, may_refuse, values

SHOP = files("deskhand.example") / "shop"
TEXTS = {
    name: (SHOP / name).read_text("utf-8")
    for name in ("deskhand.yaml", "agents/support.yaml", "processes/refund.yaml")
}
TEXTS["processes/rest.yaml"] = """
trigger: {schedule: {cron: "0 9 * * mon", timezone: Europe/Paris}}
input: {type: object, properties: {a: {type: string, pattern: "^a"}}}
nodes:
  - {id: a, http: {url: "https://a.example/{{ input.a }}", headers: {A: b}}, retry: {backoff: 1s}}
  - for_each: nodes.a.body
    do: [{wait: 1m}, {web: {tool: browse_url, args: {url: x}}}, {process: {name: refund}}]
  - agent: {name: support, message: Hi, output_schema: {type: object}}
  - data: {op: query, collection: c, where: [{field: a, op: eq, value: 1}]}
"""

expressions = made_of(
    *[
        "input",
        "input.a",
        "input.b",
        "nodes",
        "run",
        "item",
        "x",
        ".items",
        ".get",
        "range",
        "dict",
    ],
    *["1", "0", "-1", "2.5", "1e999", "9" * 30, "'a'", "none", "[1]", "{}", "[::0]", "[::-1]"],
    *[*"()[].,~+-*/%<", "**", "//", " in ", " if ", " and ", " is defined", "()", "(0)", "(input)"],
    *[f"|{name}" for name in ("int", "sum", "sort", "batch", "slice", "round", "items", "tojson")],
    *[f"|{name}" for name in ("format", "join", "indent", "map", "default", "abs", "first")],
    most=5,
)
tags = made_of(
    *["{{", "}}", "{%", "%}", "{{#", "#}}", "-", "input.a", "${A}", "${A:-", "}"],
    *["{% for x in input %}", "{% endfor %}", "{% if x %}", "{% endif %}", "{% raw %}"],
    *["{% macro m() %}", "{% endmacro %}", "{{ m() }}", "{% include 'x' %}", "{{ loop }}"],
)
template_texts = (
    expressions.map("{{{{ {} }}}}".format) | expressions.map("a{{{{{}}}}}".format) | tags
)
SMALL = {
    "deskhand.yaml": b"{name: shop, knowledge: {help: {files: []}}}",
    "agents/support.yaml": b"instructions: Help.",
    **{f"processes/{path.name}": b"nodes: [stop: 1]" for path in (SHOP / "processes").iterdir()},
    "functions/delivery_price.py": (SHOP / "functions/delivery_price.py").read_bytes(),
}
yaml_texts = made_of(
    *[
        *"-:[]{},?|>#'\"%@",
        "  ",
        "\n  ",
        "&a ",
        "*a",
        "<<: ",
        "---\n",
        "%YAML 1.3\n",
        "a: ",
        "0x",
        "1_",
    ],
    *[f"!!{tag} " for tag in ("set", "binary", "int", "float", "bool", "omap", "pairs", "x")],
    *['"\\ud83d"', '"\\U99999999"', ".inf", "=", "2026-13-45", "${A}", "9" * 5000],
    most=5,
)


@given(template_texts, values, values)
def test_templates(source, a, b):
    if not templates.syntax_error(source):
        assert all(templates.names_in(source))
    secrets = Secrets(Environment({"A": "a secret"}))
    with may_refuse():
        scope = storable("input", {"input": {"a": a, "b": [b]}, "nodes": {}, "run": {}})
        rendered = templates.render(secrets.marked(source), scope)
        assert "a secret" not in json.dumps(storable("result", secrets.shown(rendered)))


def load_with(name, text):
    """Beside small files, since reading YAML is slow."""
    with may_refuse():
        assert load({**SMALL, name: text.encode()}).settings.name


@pytest.mark.parametrize("name", TEXTS)
def test_the_files_that_are_damaged_below_are_sound(name):
    assert load({**SMALL, name: TEXTS[name].encode()}).processes


def test_an_emoji_as_json_writes_it_is_one_character():
    assert Document("a.yaml", json.dumps({"a": "😀"})).data == {"a": "😀"}


@given(st.sampled_from(list(TEXTS)), st.data(), yaml_texts)
def test_yaml_with_a_damaged_line(name, data, damage):
    lines = TEXTS[name].splitlines()
    at = data.draw(st.integers(0, len(lines) - 1))
    kept = data.draw(st.sampled_from(["", lines[at], lines[at].partition(":")[0] + ": "]))
    load_with(name, "\n".join([*lines[:at], kept + damage, *lines[at + 1 :]]))


def places_in(part):
    if isinstance(part, dict | list):
        for key in part if isinstance(part, dict) else range(len(part)):
            yield part, key
            yield from places_in(part[key])


PARSED = {name: Document(name, text).data for name, text in TEXTS.items()}


@given(st.sampled_from(list(TEXTS)), st.data(), values | template_texts)
def test_yaml_with_a_wrong_value(name, data, wrong):
    places = list(places_in(document := copy.deepcopy(PARSED[name])))
    parent, key = places[data.draw(st.integers(0, len(places) - 1))]
    parent[key] = wrong
    load_with(name, json.dumps(document))
