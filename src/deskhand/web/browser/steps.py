"""Defines what a model may ask of the browser."""

import re
from dataclasses import dataclass
from typing import Literal

from deskhand.errors import InvalidArguments

BrowserAction = Literal["open", "click", "type", "select", "press", "back", "read", "close"]

# None of these edits or copies text. With Backspace a typed secret could be changed until its mask
# no longer fits, and the clipboard is shared by all sites and conversations.
_KEYS = (
    *("Enter", "Tab", "Shift+Tab", "Escape", "Space", "Home", "End", "PageUp", "PageDown"),
    *("ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight"),
)
_KEY_SPELLINGS = {key.lower().removeprefix("arrow"): key for key in _KEYS} | {
    "return": "Enter",
    "esc": "Escape",
}
_REF = re.compile(r"\[?(?:ref=)?((?:f[0-9]{1,9})?e[0-9]{1,9})\]?")
_NEEDED = {
    "open": ["url"],
    "type": ["ref"],
    "select": ["ref", "value"],
    "press": ["key"],
}


@dataclass(frozen=True)
class BrowserStep:
    """Arguments that the action does not use are ignored, since models fill in all of them."""

    action: BrowserAction
    url: str = ""
    ref: str = ""
    text: str | None = None
    secret: str = ""
    value: str = ""
    key: str = ""
    query: str = ""

    def __post_init__(self) -> None:
        if absent := [name for name in _NEEDED.get(self.action, []) if not getattr(self, name)]:
            raise InvalidArguments(f"{self.action} needs {' and '.join(absent)}. Call it again.")
        if self.action == "click" and not (self.ref or self.text):
            raise InvalidArguments("click needs ref, or the text of something that has none.")
        if self.action == "type" and (self.text if self.secret else self.text is None):
            raise InvalidArguments("type needs either text or secret. Give one of them.")

    @property
    def element(self) -> str:
        """Return the ref alone, so that nothing else can reach a selector."""
        if match := _REF.fullmatch(self.ref.strip()):
            return match[1]
        raise InvalidArguments(
            f"{self.ref!r:.80} is not a ref. Give one from the latest snapshot, such as e5."
        )

    @property
    def key_name(self) -> str:
        spelling = re.sub(r"[\s_]|^arrow", "", self.key.lower()) or "space"
        if spelling not in _KEY_SPELLINGS:
            raise InvalidArguments(
                f"{self.key!r:.40} cannot be pressed. Keys: {', '.join(_KEYS)}. "
                "To change a field's text, use type."
            )
        return _KEY_SPELLINGS[spelling]
