"""Inputs that are nearly right, since wholly random ones never get past a parser's first line."""

import contextlib

from hypothesis import strategies as st

from deskhand.errors import DeskhandError

ODD = [
    "",
    " ",
    "\n",
    "\r\n",
    "\t",
    "\0",
    "\ufeff",
    "\u200d",
    "\u0301",
    "İ",
    "ß",
    "²",
    "٣",
    "😀",
    "字",
]
HALF_A_PAIR = "\ud83d"


def made_of(*pieces, most=12):
    """Texts of a language's own pieces, with odd characters among them."""
    piece = st.sampled_from([*pieces * 3, *ODD])
    return st.lists(piece, max_size=most).map("".join)


any_text = st.text(max_size=12) | made_of(HALF_A_PAIR, "a", ".", "0", "-", most=4)
scalars = (
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from([10**400]) | any_text
)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(any_text, inner, max_size=3),
    max_leaves=6,
)


@contextlib.contextmanager
def may_refuse():
    """Anything else that is raised fails the test."""
    try:
        yield
    except DeskhandError as refusal:
        assert refusal.code != "internal_error" and refusal.message
