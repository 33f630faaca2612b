"""What Deskhand itself says to customers. A project's `texts:` replaces any of it by name."""

from collections.abc import Mapping
from dataclasses import dataclass

from deskhand.i18n.catalogs import LANGUAGES, N_, language_of, translations

NOTICES = {
    "fallback_reply": N_("Sorry, I cannot answer right now. Please try again in a little while."),
    "slow_down": N_("That is a lot of messages at once. Please wait a minute, then write again."),
    "closed_today": N_(
        "Sorry, the assistant cannot answer any more today. Please write again tomorrow."
    ),
    "too_long": N_("That message is too long. Please shorten it."),
    "file_not_kept": N_("Sorry, I could not keep the file {name}. Please try a smaller one."),
    "linked": N_("Your account is now linked. How can I help?"),
    "bad_link": N_("This link has expired or was already used. Please ask for a new one."),
    "chat_id": N_("This chat's id is {id}."),
}


@dataclass(frozen=True)
class Texts:
    """A project's notices. Each replacement is one text for all, or a text for each language."""

    locale: str
    replacements: Mapping[str, str | Mapping[str, str]]

    def get(self, notice: str, reader: str | None = None, /, **values: object) -> str:
        """Return a notice in the reader's language if it is to be had, or else in the project's."""
        text = self._template(notice, language_of(reader))
        # Only these names are filled, since an author's own text may hold other braces.
        for name, value in values.items():
            text = text.replace(f"{{{name}}}", str(value))
        return text

    def _template(self, notice: str, reader: str) -> str:
        if isinstance(own := self.replacements.get(notice, {}), str):
            return own
        by_language = {language_of(locale): text for locale, text in own.items()}
        known = reader in by_language or reader in LANGUAGES
        language = reader if known else language_of(self.locale)
        return by_language.get(language) or translations(language).gettext(NOTICES[notice])
