import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from deskhand import limits
from deskhand.records.values import decode_value, encode_value
from tests.support.projects import refused

VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(VALUES)
@example([10**4299, -(10**4299), 2**64 + 1, -0.0, 1e16, 5e-324, 0.1 + 0.2, "\0\u2028"])
@settings(derandomize=True, max_examples=100, deadline=None)
def test_stored_text_reads_back_to_the_very_value(value):
    assert repr(decode_value(encode_value(value))) == repr(value)


@pytest.mark.parametrize("innermost", ["[]", "{}", "[1]"])
def test_an_empty_list_or_object_is_a_level_too(innermost):
    around = limits.VALUE_DEPTH - 1
    deepest = json.loads("[" * around + innermost + "]" * around)
    assert decode_value(encode_value(deepest)) == deepest
    with refused("value_too_large", "levels"):
        encode_value([deepest])


def test_a_value_that_holds_itself_many_times_is_refused():
    value = []
    value += [value] * 1000
    with refused("value_too_large"):
        encode_value(value)
