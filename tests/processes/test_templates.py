import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from deskhand.config.environment import Environment
from deskhand.processes.secrets import Secrets
from deskhand.processes.templates import render
from tests.support.projects import refused

SCOPE = {"input": {"n": 2**64 + 1, "none": None, "items": [{"q": 2}], "to": {"z": 1, "a": True}}}
json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**70), 2**70) | st.text() | st.just("{{ 1 }}"),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{{ input.n + 1 }}", 2**64 + 2),
        ("{{ input.none }}", None),
        ("{{ input.items }}", [{"q": 2}]),
        ("{{ {'a': {'b': input.items[0].q}} }}", {"a": {"b": 2}}),
        ("{{ input.gone | default(3) }}", 3),
        ("{{ 'gone' in input }}", False),
        ("{{ input.to.items | default([]) }}", []),
        ("{{ [input.to.values is defined, 'keys' in input.to] }}", [False, False]),
        ("{{ [input.to.items is defined, input.to.items() | length] }}", [False, 2]),
        ("{{ [input.get('gone', 3), input.get('none', 3), input.get('gone')] }}", [3, None, None]),
        (
            "{{ [input.to['items'] | default(0), 'items' in input.to, input.to | length] }}",
            [0, False, 2],
        ),
        ("{{ input.to.keys() }}", ["z", "a"]),
        ("{{ input.items == [{'q': 2}] }}", True),
        ("{{ input.items + [{'q': input.none}] }}", [{"q": 2}, {"q": None}]),
        ("{{ 'Got ' ~ input.to ~ input.items }}", 'Got {"z": 1, "a": true}[{"q": 2}]'),
        ("{{ 1 }}{{ 2 }}", "12"),
        ("{#5 {{ input.to }} <{{ input.none }}>\n", '{#5 {"z": 1, "a": true} <null>\n'),
        ("{% for i in input.items %}{{ i.q }};{% endfor %}", "2;"),
    ],
)
def test_one_expression_keeps_its_type_and_text_shows_json(source, expected):
    assert render(source, SCOPE) == expected


@given(json_values)
@example(2.0)
@example([10**40 + 1, -0.0])
def test_a_value_passes_through_unchanged_and_is_never_rendered_again(value):
    assert repr(render(["{{ input.v }}"], {"input": {"v": value}})) == repr([value])


@pytest.mark.parametrize(
    "source",
    [
        "{{ input.gone }}",
        "a {{ input.gone }}",
        "{{ [input.gone] }}",
        "{{ [input.items[5]] }}",
        "{{ {'a': {'b': input.n.gone}} }}",
        "{{ {'a': input.gone, 'b': input.other | default(1)} }}",
        "{{ input.gone | length }}",
        "{{ input.to.items }}",
        "a {{ input.to.keys }}",
        "{{ input.to.pop('z') }}",
        "{{ input.to._fields }}",
        "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
    ],
)
def test_what_is_missing_or_endless_is_an_error(source):
    with refused("template_error"):
        render(source, SCOPE)
    assert SCOPE["input"]["to"] == {"z": 1, "a": True}


def test_a_template_cannot_change_a_list():
    render("{{ input.items.pop() }}", SCOPE)
    assert SCOPE["input"]["items"] == [{"q": 2}]


def test_only_the_authors_variables_are_filled():
    secrets = Secrets(Environment({"KEY": "{{ hunter2 }}"}))
    rendered = render(secrets.marked("${KEY} {{ said }}"), {"said": "${KEY}"})
    assert secrets.filled(rendered) == "{{ hunter2 }} ${KEY}"
    assert secrets.shown(rendered) == "${KEY} ${KEY}"
