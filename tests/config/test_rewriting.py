import codecs
import re

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from deskhand.config.document import Document
from deskhand.config.rewriting import rewritten

FLOW = """\
# Who we are
instructions: |  # Keep it short
  You sell tea.
  Be kind.

# What it may touch
data:
  # Not promo_codes
  read: [orders]  # the shop's
  write: [leads]

# The web
tools: [browse_url]
fallback_reply: "Back soon."  # polite
"""
BLOCK = """\
instructions: You sell tea.  # short
# What it may touch
data:
    read:  # lists
        # first
        - orders  # mine
        # second
        - stock
    # Careful here
    write:
        - leads

# The web
tools:
    - browse_url
# The end
"""
NAMES = st.lists(st.sampled_from(["orders", "stock", "leads", "2026", "no", "заказы"]), unique=True)
CHANGES = st.fixed_dictionaries(
    {},
    optional={
        ("instructions",): st.text("aя:-\"' \t\n\xa0🙂").map(str.strip).filter(bool),
        ("fallback_reply",): st.sampled_from(["No: later # ok", "true", "1.5", "a\n\n b"]),
        ("data", "enabled"): st.booleans(),
        ("data", "read"): NAMES,
        ("data", "write"): NAMES,
        ("data", "own_only"): NAMES,
        ("tools",): NAMES,
        ("memory",): st.booleans(),
    },
)


def changed(text, changes):
    return rewritten("a.yaml", text.encode(), changes).decode()


@pytest.mark.parametrize("text", [FLOW, BLOCK])
def test_no_change_changes_nothing(text):
    assert changed(text, {}) == text


def test_only_the_changed_lines_differ():
    assert changed(FLOW, {("data", "read"): ["orders", "a"]}).split() == (
        FLOW.replace("[orders]", "[orders, a]").split()
    )
    assert changed(BLOCK, {("data", "write"): ["leads", "a"]}) == BLOCK.replace(
        "- leads\n", "- leads\n        - a\n"
    )


@pytest.mark.parametrize("text", [FLOW, BLOCK, '{"instructions": "Hi", "data": {"read": ["a"]}}'])
@seed(1)
@settings(max_examples=40, deadline=None, database=None)
@given(changes=CHANGES)
def test_the_values_arrive_and_the_comments_stay(text, changes):
    new = changed(text, changes)
    before, after = Document("a.yaml", text), Document("a.yaml", new)
    for place in [("instructions",), ("data", "read"), ("data", "write"), ("tools",), *changes]:
        wanted, found = changes.get(place, before.at(*place)), after.at(*place)
        assert found == wanted or found.strip() == wanted.strip()
    removed = {"# mine"} if "orders" not in changes.get(("data", "read"), ["orders"]) else set()
    assert [c for c in set(re.findall("# .*", text)) - removed if c not in new] == []


@pytest.mark.parametrize(
    ("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")]
)
def test_a_file_from_windows_stays_one(mark, encoding):
    saved = mark + FLOW.replace("\n", "\r\n").encode(encoding)
    added = "memory: true\r\n".encode(encoding)
    assert rewritten("a.yaml", saved, {("memory",): True}) == saved + added
