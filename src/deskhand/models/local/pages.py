"""Whether the page that was read bears on the question. From a wrong one, the model invents.

An agent's knowledge counts as one more page, which may have the answer to any question.
"""

from collections.abc import Sequence

from deskhand.models.local.actions import Action
from deskhand.models.local.mentions import telling_words
from deskhand.models.local.transcript import SEARCH_KNOWLEDGE, Call, Turn


def page_about(actions: Sequence[Action], message: str) -> Action | None:
    """Return the page that a question's words point to, lest the model answer from nothing."""
    asked = telling_words(message) if "?" in message else set()
    pages = [action for action in actions if action.reads and any(_promise(action, asked))]
    return max(pages, key=lambda page: _promise(page, asked), default=None)


def next_page(actions: Sequence[Action], turn: Turn) -> Action | None:
    """Return an unread page, while none that was read has most of the question's words."""
    pages = [action for action in actions if action.reads]
    if not turn.calls or not all(any(page.made(call) for page in pages) for call in turn.calls):
        return None
    asked = telling_words(turn.message)
    if not asked or any(2 * _bearing(call, turn) > len(asked) for call in turn.calls):
        return None
    unread = [page for page in pages if not any(map(page.made, turn.calls))]
    return max(unread, key=lambda page: _promise(page, asked), default=None)


def _promise(page: Action, asked: set[str]) -> tuple[int, bool]:
    return len(asked & page.words), bool(asked) and page.tool == SEARCH_KNOWLEDGE


def worth_showing(turn: Turn) -> list[Call]:
    """Return the turn's calls. Of its pages, keep only the first and the most relevant."""
    pages = [call for call in turn.calls if call.reads]
    pages = [page for page in pages if page.text and not page.failed] or pages
    best = max(pages, key=lambda page: _bearing(page, turn), default=None)
    return [c for c in turn.calls if not c.reads or c is best or c is pages[0]]


def _bearing(page: Call, turn: Turn) -> int:
    return 0 if page.failed else len(telling_words(turn.message) & telling_words(page.text))
