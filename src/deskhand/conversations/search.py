"""Finds conversations by their words, in any case and script.

A row of `message_words` has the folded words of some messages of one conversation. That is far
less to read than the messages, and it works alike on both databases. Each has a short row of
`word_signatures`, so a search for something rare reads the words of only a few conversations.
"""

from collections.abc import Iterable
from typing import Literal

from deskhand import limits
from deskhand.conversations.conditions import Condition, Match, has_row
from deskhand.conversations.conversation import Conversation
from deskhand.db import Bulk, BulkWrite, Transaction
from deskhand.errors import InvalidArguments
from deskhand.text.signatures import PARTS, signature
from deskhand.text.terms import search_words

TABLES = ("message_words", "word_signatures")
_MESSAGES_PER_ROW = 20
_PARTS: dict[str, Literal["bigint"]] = {f"part{n}": "bigint" for n in range(PARTS)}

_ADD = Bulk(
    "INSERT INTO message_words (project, conversation, page, words) SELECT * FROM {rows} WHERE true"
    " ON CONFLICT (project, conversation, page)"
    " DO UPDATE SET words = message_words.words || excluded.words",
    project="bigint",
    conversation="text",
    page="bigint",
    words="text",
)
_SIGN = Bulk(
    f"INSERT INTO word_signatures (project, conversation, page, {', '.join(_PARTS)})"
    " SELECT * FROM {rows} WHERE true ON CONFLICT (project, conversation, page) DO UPDATE SET "
    + ", ".join(f"{name} = word_signatures.{name} | excluded.{name}" for name in _PARTS),
    project="bigint",
    conversation="text",
    page="bigint",
    **_PARTS,
)


def names_of(conversation: Conversation) -> list[str]:
    return [name for name in (conversation.name, conversation.customer) if name]


def added(project: int, conversation: str, messages: int, texts: Iterable[str]) -> list[BulkWrite]:
    """Index texts of a conversation that now has this many messages."""
    if not (words := search_words(" ".join(texts))):
        return []
    key = (project, conversation, messages // _MESSAGES_PER_ROW)
    joined = "".join(f" {word}" for word, _ in words)
    return [(_ADD, [(*key, joined)]), (_SIGN, [(*key, *signature(words))])]


async def rebuild(transaction: Transaction, project: int, conversation: Conversation) -> None:
    """Index a conversation afresh, after some of its text was erased."""
    its = ("WHERE project = ? AND conversation = ?", project, conversation.id)
    for table in TABLES:
        await transaction.execute(f"DELETE FROM {table} {its[0]}", *its[1:])
    found = await transaction.execute(f"SELECT text FROM messages {its[0]}", *its[1:])
    texts = [*names_of(conversation), *(row[0] for row in found)]
    for start in range(0, len(texts), _MESSAGES_PER_ROW):
        some = texts[start : start + _MESSAGES_PER_ROW]
        await transaction.execute_together(*added(project, conversation.id, start, some))


def match(project: int, query: str) -> Match:
    """Match the conversations in which each word of the query begins a word."""
    words = sorted(search_words(query[: limits.QUERY_CHARS]), key=lambda word: -len(word[0]))
    if len(words) > limits.SEARCH_WORDS:
        raise InvalidArguments(f"A search takes {limits.SEARCH_WORDS} words at most. Use fewer.")
    if not words:
        return Match(Condition("false"), Condition("false"))
    # Folding leaves no sign that LIKE would take for a wildcard.
    patterns = [f"% {word}%" if spaced else f"%{word}%" for word, spaced in words]
    in_it = has_row("message_words", "words LIKE ?")
    holds = Condition.all([Condition(in_it, [pattern]) for pattern in patterns])
    if not (tests := [test for word in words if (test := _has_bits(signature([word])))]):
        # One or two Thai letters set no bit.
        anywhere = "SELECT conversation FROM message_words WHERE project = ? AND words LIKE ?"
        return Match(holds, Condition(f"id IN ({anywhere})", [project, patterns[0]]))
    # The words may be on different pages.
    candidates = (
        f"SELECT conversation FROM word_signatures WHERE project = ? AND ({' OR '.join(tests)})"
        " GROUP BY conversation HAVING "
    ) + " AND ".join(f"count(*) FILTER (WHERE {test}) > 0" for test in tests)
    return Match(holds, Condition(f"id IN ({candidates})", [project]))


def _has_bits(parts: list[int]) -> str:
    wanted = zip(_PARTS, parts, strict=True)
    return " AND ".join(f"({name} & {bits}) = {bits}" for name, bits in wanted if bits)
