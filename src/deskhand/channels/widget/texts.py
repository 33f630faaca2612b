"""The widget's labels and notices, as its script is given them."""

import re

from pydantic.alias_generators import to_camel

from deskhand.i18n import LANGUAGES, language_of
from deskhand.i18n.catalogs import plural_counts
from deskhand.i18n.notices import NOTICES, Texts

_PREFIX = "widget_"
# The server says these too, so one entry in `texts:` replaces both.
_SHARED = ("closed_today", "too_long")


def page_language(given: str) -> str | None:
    """Return the language of a page's `lang`, or None if it names none."""
    language = language_of(given.strip())
    return language if re.fullmatch("[a-z]{2,3}", language) else None


def shown_language(notices: Texts, page: str | None) -> str:
    """Return the language whose catalogue gives the texts, and whose plural rules they follow."""
    return next(each for each in (page, language_of(notices.locale), "en") if each in LANGUAGES)


def widget_texts(notices: Texts, page: str | None) -> dict[str, str | dict[str, str]]:
    """Return each text by the script's name for it. A plural has one for each CLDR form."""
    counts = plural_counts(shown_language(notices, page))
    return {
        to_camel(name.removeprefix(_PREFIX)): (
            notices.get(name, page)
            if isinstance(english, str)
            else {form: notices.template(name, page, count) for form, count in counts.items()}
        )
        for name, english in NOTICES.items()
        if name.startswith(_PREFIX) or name in _SHARED
    }
