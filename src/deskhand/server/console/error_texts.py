"""Errors as the console's reader is shown them. Their codes and the API's messages stay English."""

from collections.abc import Mapping
from typing import Any

from markupsafe import Markup, escape

from deskhand.errors import DeskhandError, ProcessFailed, Recorded
from deskhand.i18n.messages import sentence_for_code, translated_message
from deskhand.server.console.language import _, reader_language


def translated(note: str) -> str:
    """Return a note, such as an import's, in the reader's language if the catalogues list it."""
    return translated_message(note, reader_language.get()) or note


def _sentence_and_detail(error: DeskhandError) -> tuple[str, str]:
    """Return the message translated, or else a sentence for its code and the English message."""
    language = reader_language.get()
    # A `fail` node's message is in its author's own words.
    if language == "en" or error.code == ProcessFailed.code:
        return error.message, ""
    if whole := translated_message(error.message, language):
        return whole, ""
    return sentence_for_code(error.code, language) or _("That did not work"), error.message


def explained(error: DeskhandError | Mapping[str, Any]) -> Markup:
    """Return an error, or the object of a stored one, as HTML."""
    sentence, detail = _sentence_and_detail(
        error if isinstance(error, DeskhandError) else Recorded(error)
    )
    beneath = Markup('<small class="detail" lang="en">{}</small>').format(detail) if detail else ""
    return escape(sentence) + beneath


def error_text(error: DeskhandError) -> str:
    return "\n".join(filter(None, _sentence_and_detail(error)))


def for_script(error: DeskhandError) -> DeskhandError:
    """Return the error with a message that the page's script can show as it is."""
    return Recorded({"code": error.code, "message": error_text(error)})
