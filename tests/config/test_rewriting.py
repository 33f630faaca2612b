import codecs
import re

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from deskhand.config.document import Document
from deskhand.config.rewriting import differences, rewritten
from tests.support.projects import refused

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
ODD = """\
# Above the marker
---
  fallback_reply: Back
    soon.
     # Deep
  tools: [
    browse_url,  # web
    read_file  # files
  ]
  data:
     write: &mine
     -   orders  # mine
     own_only: *mine  # the same
     read:  # none yet
  instructions: >-  # folded
      You sell
      tea.
...
# Below the marker
"""
EMPTY = "data: ~  # later\n  # read: [a]\n\n# Voice\ninstructions: |\n  See ${SITE}"
JSON = '{"instructions": "Hi", "data": {"read": ["a"]}}'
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


@pytest.mark.parametrize("text", [FLOW, BLOCK, ODD])
def test_no_change_changes_nothing(text):
    assert changed(text, {}) == text


def test_only_the_changed_lines_differ():
    assert changed(FLOW, {("data", "read"): ["orders", "a"]}) == FLOW.replace(
        "[orders]", "[orders, a]"
    )
    assert changed(ODD, {("instructions",): "Tea.\n\nOnly."}) == ODD.replace(">-", "|").replace(
        "You sell\n      tea.", "Tea.\n\n      Only."
    )
    assert changed(BLOCK, {("data", "write"): ["leads", "a"]}) == BLOCK.replace(
        "- leads\n", "- leads\n        - a\n"
    )


@pytest.mark.parametrize("text", [FLOW, BLOCK, ODD, EMPTY, JSON])
@seed(1)
@settings(max_examples=15, deadline=None, database=None)
@given(changes=CHANGES)
def test_the_values_arrive_and_the_comments_stay(text, changes):
    new = changed(text, changes)
    before, after = Document("a.yaml", text), Document("a.yaml", new)
    lists = [("data", "read"), ("data", "write"), ("data", "own_only"), ("tools",)]
    for place in [("instructions",), ("fallback_reply",), *lists, *changes]:
        wanted, found = changes.get(place, before.at(*place)), after.at(*place)
        tidy = {list: sorted, str: str.strip}.get(type(wanted), repr)
        assert tidy(found) == tidy(wanted)
    commented = ("data", "write" if text == ODD else "read")
    removed = {"# mine"} if "orders" not in changes.get(commented, ["orders"]) else set()
    assert [c for c in set(re.findall("# .*", text)) - removed if c not in new] == []


@pytest.mark.parametrize(
    ("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")]
)
def test_a_file_from_windows_stays_one(mark, encoding):
    saved = mark + FLOW.replace("\n", "\r\n").encode(encoding)
    added = "memory: true\r\n".encode(encoding)
    assert rewritten("a.yaml", saved, {("memory",): True}) == saved + added


def test_a_change_that_would_come_out_wrong_is_refused():
    with refused("invalid_arguments", "must be made in the file"):
        changed("%YAML 1.1\n---\ninstructions: Hi\n", {("data", "read"): ["no"]})


RULES = """\
data:  # the store
  collections:
    # What we sell
    teas: {ttl: 1d, fields: {a: text}}  # short
    leads:
      # Checked
      schema:
        required:
          - a  # first
        type: object
      fields:
        a: date
# The end
"""
FIELDS = st.sampled_from(["a", "Сумма, руб", "true", "7", "x: y", "#", ""])
RULE_SETS = st.fixed_dictionaries(
    {},
    optional={
        "ttl": st.sampled_from(["1d", "never"]),
        "fields": st.dictionaries(FIELDS, st.sampled_from(["text", "date"]), max_size=3),
        "schema": st.fixed_dictionaries(
            {},
            optional={"required": st.sampled_from([["a", "b"], ["b", "a"], [1, {"z": 1, "a": 2}]])},
        ),
    },
)


@seed(1)
@settings(max_examples=25, deadline=None, database=None)
@given(st.fixed_dictionaries({"teas": RULE_SETS, "leads": RULE_SETS}, optional={"7": RULE_SETS}))
def test_any_rules_can_be_written_and_the_comments_around_them_stay(collections):
    wanted = {"data": {"collections": collections}}
    changes = differences(Document("", RULES).data, wanted)
    text = rewritten("deskhand.yaml", RULES.encode(), changes).decode()
    assert Document("", text).data == wanted
    for comment in ("the store", "What we sell", "short", "Checked", "The end"):
        assert f"# {comment}\n" in text
