"""Finds conversations by their words, in any case and script.

A row of `message_words` has the folded words of some messages of one conversation. That is far
less to read than the messages, and it works alike on both databases.
"""

from collections.abc import Iterable
from typing import Any

from deskhand import limits
from deskhand.conversations.conversation import Conversation
from deskhand.db import Bulk, BulkWrite, Transaction
from deskhand.errors import InvalidArguments
from deskhand.text.terms import search_words

_MESSAGES_PER_ROW = 20

_ADD = Bulk(
    "INSERT INTO message_words (project, conversation, page, words) SELECT * FROM {rows} WHERE true"
    " ON CONFLICT (project, conversation, page)"
    " DO UPDATE SET words = message_words.words || excluded.words",
    project="bigint",
    conversation="text",
    page="bigint",
    words="text",
)


def names_of(conversation: Conversation) -> list[str]:
    return [name for name in (conversation.name, conversation.customer) if name]


def added(project: int, conversation: str, messages: int, texts: Iterable[str]) -> BulkWrite:
    """Index texts of a conversation that now has this many messages."""
    words = "".join(f" {word}" for word, _ in search_words(" ".join(texts)))
    return _ADD, [(project, conversation, messages // _MESSAGES_PER_ROW, words)] if words else []


async def rebuild(transaction: Transaction, project: int, conversation: Conversation) -> None:
    """Index a conversation afresh, after some of its text was erased."""
    its = ("WHERE project = ? AND conversation = ?", project, conversation.id)
    await transaction.execute(f"DELETE FROM message_words {its[0]}", *its[1:])
    found = await transaction.execute(f"SELECT text FROM messages {its[0]}", *its[1:])
    texts = [*names_of(conversation), *(row[0] for row in found)]
    for start in range(0, len(texts), _MESSAGES_PER_ROW):
        some = texts[start : start + _MESSAGES_PER_ROW]
        await transaction.execute_bulk(*added(project, conversation.id, start, some))


def conditions(project: int, query: str) -> list[tuple[str, list[Any]]]:
    """Return conditions on `conversations` that hold where each word of the query begins a word."""
    words = sorted(search_words(query[: limits.QUERY_CHARS]), key=lambda word: -len(word[0]))
    if len(words) > limits.SEARCH_WORDS:
        raise InvalidArguments(f"A search takes {limits.SEARCH_WORDS} words at most. Use fewer.")
    if not words:
        return [("false", [])]
    # Folding leaves no sign that LIKE would take for a wildcard.
    longest, *others = (f"% {word}%" if spaced else f"%{word}%" for word, spaced in words)
    anywhere = "id IN (SELECT conversation FROM message_words WHERE project = ? AND words LIKE ?)"
    in_it = (
        "EXISTS (SELECT 1 FROM message_words WHERE project = conversations.project"
        " AND conversation = conversations.id AND words LIKE ?)"
    )
    return [(anywhere, [project, longest]), *((in_it, [other]) for other in others)]
