"""Whether the page that was read bears on the question. From a wrong one, the model invents."""

from collections.abc import Sequence

from deskhand.models.local.actions import Action
from deskhand.models.local.mentions import telling_words
from deskhand.models.local.transcript import Call, Turn


def page_about(actions: Sequence[Action], message: str) -> Action | None:
    """The page that a question's words point to, for a model about to answer it from nothing."""
    asked = telling_words(message) if "?" in message else set()
    pages = [action for action in actions if "url" in action.fixed and asked & action.words]
    return max(pages, key=lambda page: len(asked & page.words), default=None)


def next_page(actions: Sequence[Action], turn: Turn) -> Action | None:
    """Another of the instructions' pages, while none read has most of the question's words."""
    pages = [action for action in actions if "url" in action.fixed]
    if not turn.calls or not all(any(page.made(call) for page in pages) for call in turn.calls):
        return None
    asked = telling_words(turn.message)
    if not asked or any(2 * _bearing(call, turn) > len(asked) for call in turn.calls):
        return None
    unread = [page for page in pages if not any(map(page.made, turn.calls))]
    return max(unread, key=lambda page: len(asked & page.words), default=None)


def worth_showing(turn: Turn) -> list[Call]:
    """Of the pages, the model's own choice and any that bears more on the question, best last."""
    pages = [call for call in turn.calls if "url" in call.arguments]
    pages = [page for page in pages if not page.failed] or pages
    best = max(pages, key=lambda page: _bearing(page, turn), default=None)
    return [c for c in turn.calls if "url" not in c.arguments or c is best or c is pages[0]]


def _bearing(page: Call, turn: Turn) -> int:
    return 0 if page.failed else len(telling_words(turn.message) & telling_words(page.result))
