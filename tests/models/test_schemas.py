import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from deskhand.models.schemas import portable
from tests.support.providers import Anthropic
from tests.support.providers.chat import check_openai_function

NUMBER = {"type": "number"}


def of(**keywords):
    return {"type": "object", **keywords}


def shown_for(schema):
    """Return the portable form, once Anthropic's and OpenAI's rules have passed it."""
    before = json.dumps(schema)
    shown = portable(schema)
    Anthropic.check_tool(None, {"name": "tool", "input_schema": shown.schema})
    check_openai_function({"name": "tool", "parameters": shown.schema})
    assert json.dumps(schema) == before
    return shown


def test_a_plain_schema_is_shown_as_it_is():
    schema = of(properties={"a.b-c": NUMBER, "required": {"enum": [1]}}, required=["a.b-c"])
    shown = shown_for(schema)
    assert (shown.schema, shown.note, shown.renames) == (schema, "", False)


def test_a_choice_at_the_top_becomes_one_object_and_a_note():
    card = of(properties={"kind": {"const": "card"}, "№": NUMBER}, required=["kind", "№"])
    cash = of(properties={"kind": {"const": "cash"}}, required=["kind"])
    shown = shown_for({"oneOf": [card, {"$ref": "#/$defs/cash"}], "$defs": {"cash": cash}})
    assert shown.schema["required"] == ["kind"]
    assert shown.schema["properties"] == {
        "kind": {"anyOf": [{"const": "card"}, {"const": "cash"}]},
        "No": {"type": "number", "description": "(№)"},
    }
    assert '"required":["kind","No"]' in shown.note


def test_an_alias_never_takes_another_name_or_touches_a_free_form_object():
    shown = shown_for(of(properties={"вес": NUMBER, "ves": NUMBER, "notes": of()}))
    assert list(shown.schema["properties"]) == ["ves_2", "ves", "notes"]
    free = {"ves_2": 3, "вес": 4}
    sent, meant = {"ves_2": 1, "ves": 2, "notes": free}, {"вес": 1, "ves": 2, "notes": free}
    assert shown.with_original_names(sent) == meant
    assert shown.with_aliases(meant) == sent


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        (of(properties={"вес": NUMBER, "b": {"$ref": "#/properties/вес"}}), {"вес": 1, "b": 2}),
        (of(properties={"дети": {"items": {"$ref": "#"}}}), {"дети": [{"дети": []}]}),
        ({"$ref": "#/definitions/я", "definitions": {"я": of(required=["я"])}}, {"я": 1}),
        ({"allOf": [of(properties={"$top": NUMBER}), {"$ref": "#/nowhere"}]}, {"$top": 1}),
        (of(properties={"a": {"type": "array", "items": [of(required=["я"])]}}), {"a": [{"я": 1}]}),
        (
            of(properties={"я": {"minimum": 0, "exclusiveMinimum": True, "required": True}}),
            {"я": 1},
        ),
        (of(additionalProperties=of(properties={"x" * 70: True})), {"any": {"x" * 70: 1}}),
    ],
)
def test_references_and_older_drafts(schema, value):
    shown = shown_for(schema)
    sent = shown.with_aliases(value)
    assert sent != value
    assert Draft202012Validator(shown.schema).is_valid(sent)
    assert shown.with_original_names(sent) == value


NAMES = st.sampled_from(["ves", "вес", "вес!", "ves_2", "a[b]", "a_b", "", "properties", "ชา"])


def containers(inner):
    def as_object(fields):
        schema = of(properties={n: s for n, (s, _) in fields.items()}, required=list(fields))
        return schema, {name: value for name, (_, value) in fields.items()}

    return st.one_of(
        st.dictionaries(NAMES, inner, max_size=4).map(as_object),
        inner.map(lambda pair: ({"type": "array", "items": pair[0]}, [pair[1]])),
        st.tuples(inner, inner).map(lambda two: ({"anyOf": [two[0][0], two[1][0]]}, two[1][1])),
    )


@settings(max_examples=40)
@given(NAMES, st.recursive(st.just((NUMBER, 1)), containers, max_leaves=6))
def test_any_valid_call_fits_what_is_shown_and_comes_back_whole(name, pair):
    shown, value = shown_for({"anyOf": [of(properties={name: pair[0]})]}), {name: pair[1]}
    sent = shown.with_aliases(value)
    assert Draft202012Validator(shown.schema).is_valid(sent)
    assert shown.with_original_names(sent) == value
