"""The gettext catalogues. Each part of Deskhand has its own `locales/LANGUAGE/PART.po`."""

import gettext
import io
import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from babel.messages import Catalog

LANGUAGE_NAMES = {"en": "English", "ru": "Русский", "th": "ไทย"}
LANGUAGES = tuple(LANGUAGE_NAMES)
LOCALES = Path(__file__).parent / "locales"
PLACEHOLDER = re.compile(r"\{(\w+)\}")


def N_(text: str) -> str:
    """Mark a text for the catalogues. It is translated later, once its reader is known."""
    return text


def language_of(locale: str | None) -> str:
    """Return the language of `pt-BR` or `ru_RU`, whether or not it has a catalogue."""
    return (locale or "").replace("-", "_").partition("_")[0].lower()


def translations(locale: str | None) -> gettext.NullTranslations:
    """Return all of a locale's translations. A language that has none gets English."""
    language = language_of(locale)
    return _compiled(language) if language in LANGUAGES[1:] else gettext.NullTranslations()


@cache
def plural_counts(language: str) -> dict[str, int]:
    """Return a count for each of a language's plural forms, by the form's name in CLDR."""
    from babel import Locale

    form_of = Locale.parse(language).plural_form
    # Each form of every language applies to some count below this.
    return {form_of(count): count for count in range(102)}


@cache
def entries(language: str) -> "Catalog":
    """Return the entries of all of a language's parts."""
    from babel.messages import Catalog, pofile

    merged = Catalog(language, fuzzy=False)
    for path in sorted((LOCALES / language).glob("*.po")):
        with path.open("rb") as file:
            for message in pofile.read_po(file, language):
                if message.id:
                    merged[message.id] = message
    return merged


@cache
def _compiled(language: str) -> gettext.NullTranslations:
    """Compile the catalogues in memory, so that no generated file can be out of date."""
    from babel.messages import mofile

    compiled = io.BytesIO()
    mofile.write_mo(compiled, entries(language))
    return gettext.GNUTranslations(io.BytesIO(compiled.getvalue()))
