import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskhand.tools.names import offered_names


@pytest.mark.parametrize(
    ("wanted", "offered"),
    [
        ([("function", "datastore_get"), ("process", "a-b")], ["datastore_get", "a-b"]),
        ([("process", "Статус"), ("process", "Возврат")], ["Status", "Vozvrat"]),
        ([("mcp:crm", "find"), ("mcp:stock", "find")], ["crm_find", "stock_find"]),
        ([("mcp:crm", "find"), ("function", "find")], ["crm_find", "find"]),
        ([("process", "pay"), ("function", "pay")], ["process_pay", "pay"]),
        ([("process", "Статус"), ("function", "Status")], ["process_Status", "Status"]),
        ([("mcp:crm", "leads.find"), ("process", "2fa")], ["leads_find", "_2fa"]),
        ([("mcp:notes", "memory.save")], ["notes_memory_save"]),
        ([("mcp:crm", "hand.off")], ["crm_hand_off"]),
    ],
)
def test_names(wanted, offered):
    assert offered_names(wanted) == offered


_SOURCES = st.sampled_from(["function", "process", "mcp:a", "mcp:б", "mcp:" + "c" * 64])
_NAMES = st.text(max_size=5) | st.sampled_from(["a", "а", "a_a", "a.a", "a\n", "x" * 70, "x" * 71])


@given(st.lists(st.tuples(_SOURCES, _NAMES), unique=True, max_size=12))
def test_names_are_accepted_distinct_and_the_same_in_any_order(wanted):
    offered = offered_names(wanted)
    assert len(set(offered)) == len(wanted)
    assert all(re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}", name) for name in offered)
    assert offered_names(wanted[::-1]) == offered[::-1]
