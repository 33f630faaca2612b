"""Translations for the scripts that run in a browser."""

import io
from collections.abc import Iterator

from deskhand.i18n.catalogs import plural_counts, translations


def marked_in_script(source: bytes) -> Iterator[tuple[int, str | tuple[str, ...]]]:
    """Yield the line and text of each `_()`, `N_()` and `ngettext()`. A plural is a pair."""
    from babel.messages.extract import extract

    keywords = {"_": (1,), "N_": (1,), "ngettext": (1, 2)}
    options = {"jsx": False, "parse_template_string": True}
    for line, text, *_ in extract("javascript", io.BytesIO(source), keywords, options=options):
        yield line, text


def script_texts(source: bytes, language: str) -> dict[str, str | dict[str, str]]:
    """Translate what a script marks. A plural has a text for each of `Intl.PluralRules`' forms."""
    catalog, counts = translations(language), plural_counts(language)
    texts: dict[str, str | dict[str, str]] = {}
    for _, text in marked_in_script(source):
        if isinstance(text, str):
            texts[text] = catalog.gettext(text)
        else:
            one, many = text
            texts[one] = {form: catalog.ngettext(one, many, n) for form, n in counts.items()}
    return texts
