"""An English message is found in the catalogues, and its values come through unchanged."""

import re

import pytest

from deskhand.config.schemas import violation
from deskhand.errors import DeskhandError, InvalidArguments
from deskhand.i18n.catalogs import PLACEHOLDER, entries
from deskhand.i18n.messages import translated_message
from deskhand.records import parse_json
from deskhand.records.bulk import refusal_at

languages = pytest.mark.parametrize("language", ["ru", "th"])


def english_in(text):
    """Return the English words that are outside quotation marks."""
    return set(re.findall("[A-Za-z]{2,}", re.sub("""'.*?'|".*?\"""", "", text))) - {"JSON"}


@languages
def test_each_message_gets_its_own_translation_and_not_a_neighbours(language):
    def filled(text):
        return PLACEHOLDER.sub(lambda found: str(sum(found[1].encode()) % 997), text)

    listed = [each for each in entries(language) if each.context == "error"]
    sentences = [each for each in listed if each.id.endswith((".", "{advice}"))]
    assert len(sentences) > 150
    for each in sentences:
        assert translated_message(filled(each.id), language) == filled(each.string)


@languages
@pytest.mark.parametrize(
    ("schema", "value"),
    [
        *(({"type": kind}, 1.5) for kind in ("string", "integer", "boolean", "array", "object")),
        ({"type": "number"}, "x"),
        ({"required": ["total"]}, {}),
        ({"enum": [1, 2]}, 3),
        ({"const": 1}, 3),
        ({"multipleOf": 2}, 3),
        *(({rule: 5}, 3) for rule in ("minimum", "exclusiveMinimum")),
        *(({rule: 1}, 3) for rule in ("maximum", "exclusiveMaximum")),
        *(({"minLength": least}, "") for least in (1, 2)),
        ({"maxLength": 1}, "ab"),
        ({"pattern": "^a"}, "b"),
        ({"uniqueItems": True}, [1, 1]),
        ({"anyOf": [{"const": 1}, {"const": 2}]}, 3),
        *(({"additionalProperties": False}, dict.fromkeys(names)) for names in ("a", "ab")),
    ],
)
def test_what_the_schema_library_says_is_translated(language, schema, value):
    cause = violation({"properties": {"имя": schema}}, {"имя": value})
    error = InvalidArguments(
        f"The value does not fit 'orders': {cause}. Correct it and save again."
    )
    for place in ("Row 12", "Line 12"):
        said = translated_message(refusal_at(place, error).message, language)
        assert english_in(said) <= {"true", "false"}
        assert all(kept in said for kept in ("12", "'orders'", "имя: "))


@languages
@pytest.mark.parametrize("text", ["", "{a: 1}", "[1 2]", '"a', "1 2"])
def test_what_the_json_parser_says_is_translated(language, text):
    with pytest.raises(DeskhandError) as refused:
        parse_json(text)
    assert english_in(translated_message(refused.value.message, language)) == set()


def test_a_value_is_never_taken_for_a_word_or_a_placeholder():
    said = translated_message("There is no record '{count}' in name. It may have expired.", "ru")
    assert said.startswith("В коллекции name нет записи '{count}'.")


def test_a_count_is_written_as_the_language_does():
    said = translated_message("Left out as a repeat of the header: 12,345 rows.", "ru")
    assert said == "Пропущено строк, повторяющих заголовок: 12\xa0345."


@pytest.mark.parametrize(
    "message",
    [
        "",
        "customer",
        "Row 5 is odd.",
        "Cannot go: it rains.",
        "Tea is not one of ours.",
        ": " * 9999,
    ],
    ids=lambda message: message[:20],
)
def test_a_message_that_is_not_listed_is_not_half_translated(message):
    assert translated_message(message, "ru") is None
