import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from deskhand.config.functions import parse_function
from deskhand.errors import InvalidProject


def read(source, file="functions/price.py"):
    return parse_function(file, textwrap.dedent(source).lstrip("\n"))


def problems(source, file="functions/price.py"):
    with pytest.raises(InvalidProject) as caught:
        read(source, file)
    return [str(problem) for problem in caught.value.problems]


def test_the_signature_and_the_docstring_give_the_schema():
    function = read('''
        Speed = Literal["usual", "express"]

        def price(city: str, kg: float = 1, *, speed: Speed = "usual", note=HELD.upper()):
            """Work out what delivery costs.

            In euros.

            Args:
                city: Where the parcel
                    goes.
                kg (float): Its weight.
            """
    ''')
    assert function.description == "Work out what delivery costs. In euros."
    assert function.parameters == {
        "type": "object",
        "properties": {
            "city": {"type": "string", "description": "Where the parcel goes."},
            "kg": {"type": "number", "description": "Its weight.", "default": 1},
            "speed": {"type": "string", "enum": ["usual", "express"], "default": "usual"},
            "note": {},
        },
        "required": ["city"],
        "additionalProperties": False,
    }
    assert (function.time_limit_seconds, function.memory_limit_bytes) == (2, 64 * 1024**2)


@pytest.mark.parametrize(
    ("annotation", "fits", "does_not"),
    [
        ("Optional[int]", None, "a"),
        ("typing.Union[int, str]", "a", None),
        ("'bool | None'", True, 1),
        ("List[str]", ["a"], [1]),
        ("dict[str, list[float]]", {"a": [1.5]}, {"a": 1}),
        ("tuple[int, ...]", [1, 2], ["a"]),
        ("Literal[1, -2] | None", -2, 2),
        ("Annotated[int, 'How many']", 1, 1.5),
        ("datetime.date", "2030-01-31", 3),
        ("Decimal", 1.5, []),
    ],
)
def test_annotations(annotation, fits, does_not):
    schema = Draft202012Validator(read(f"def price(a: {annotation}): ...").parameters)
    assert schema.is_valid({"a": fits})
    assert not schema.is_valid({"a": does_not})


def test_nothing_in_the_file_is_run(tmp_path):
    touch = f"open({str(tmp_path / 'ran')!r}, 'w')"
    assert read(f"{touch}\ndef price(a={touch}): ...").name == "price"
    assert problems(f"def price(a: {touch}, b: Literal[{touch}]): ...")
    assert not (tmp_path / "ran").exists()


def test_an_author_sets_the_limits():
    function = read('TIME_LIMIT = "5s"\nMEMORY_LIMIT: str = "128MB"\ndef price(): ...')
    assert (function.time_limit_seconds, function.memory_limit_bytes) == (5, 128 * 1024**2)


def test_all_mistakes_come_at_once_with_their_lines():
    found = problems("""
        TIME_LIMIT = "1h"
        MEMORY_LIMIT = 64
        def price(
            order: Order,
            **rest,
        ): ...
    """)
    assert [problem.split(": ")[:2] for problem in found] == [
        ["functions/price.py:1", "TIME_LIMIT"],
        ["functions/price.py:2", "MEMORY_LIMIT"],
        ["functions/price.py:4", "order"],
        ["functions/price.py:5", "rest"],
    ]


@pytest.mark.parametrize(
    ("file", "source", "said"),
    [
        ("price.py", "x = 1\ndef price(:", "price.py:2: This is not valid Python"),
        ("price.py", "x = 1\ndef prise(): ...", "'def price(...)'. It defines: prise."),
        ("my-price.py", "def my_price(): ...", "Rename the file"),
        ("price.py", "x = " + "-" * 100_000 + "1", "not valid Python"),
        ("price.py", "A = list[A]\ndef price(a: A): ...", "price.py:2: a: The type 'A'"),
    ],
    ids=["syntax", "other name", "file name", "deep", "circular"],
)
def test_a_file_that_defines_no_usable_function(file, source, said):
    assert said in problems(source, file)[0]


_ANNOTATIONS = st.recursive(
    st.sampled_from(["int", "str", "None", "Any", "list", "date", "...", "()", "'a b'", "3"]),
    lambda inner: (
        st.builds("{} | {}".format, inner, inner)
        | st.builds(
            "{}[{}]".format,
            st.sampled_from(["list", "dict", "tuple", "set", "Optional", "Literal", "Annotated"]),
            st.lists(inner, min_size=1, max_size=3).map(", ".join),
        )
    ),
    max_leaves=5,
)


@given(_ANNOTATIONS, st.text("Args:Retun \n-a()", max_size=40))
def test_any_signature_gives_a_valid_schema_or_a_problem(annotation, docstring):
    try:
        schema = read(f"def price(a: {annotation}): {docstring!r}").parameters
    except InvalidProject as error:
        assert error.problems[0].line == 1
    else:
        Draft202012Validator.check_schema(schema)
