"""The language of the person whose request is being answered, and texts in that language."""

from collections.abc import Mapping
from contextvars import ContextVar
from decimal import Decimal

from markupsafe import Markup, escape
from starlette.requests import Request

from deskhand.i18n.catalogs import LANGUAGES, PLACEHOLDER, language_of, translations

# Each request has a task of its own, and the stream of its answer inherits the value.
reader_language = ContextVar("reader_language", default="en")


def follow_reader(http: Request, chosen: str | None = None) -> None:
    """Answer this request in the language that its account chose, or else in its browser's."""
    reader_language.set(chosen or browser_language(http.headers.get("accept-language", "")))


def browser_language(accept_language: str) -> str:
    """Return the language that an Accept-Language header likes best, among those that ship."""
    weights: dict[str, float] = {}
    for wish in accept_language.replace(" ", "").split(","):
        locale, _, weight = wish.partition(";q=")
        try:
            if language_of(locale) in LANGUAGES and float(weight or 1) > 0:
                weights.setdefault(language_of(locale), float(weight or 1))
        except ValueError:
            continue
    return max(weights, key=weights.__getitem__, default="en")


def number(value: float | Decimal) -> str:
    from babel.numbers import format_decimal

    return format_decimal(value, locale=reader_language.get(), decimal_quantization=False)


class Translator:
    """This translates a text and fills its `{placeholders}`, as plain text or as HTML."""

    def __init__(self, *, html: bool) -> None:
        self._html = html

    def gettext(self, text: str, /, **values: object) -> str:
        return self._filled(translations(reader_language.get()).gettext(text), values)

    def pgettext(self, context: str, text: str, /, **values: object) -> str:
        return self._filled(translations(reader_language.get()).pgettext(context, text), values)

    def ngettext(self, one: str, many: str, count: int, /, **values: object) -> str:
        text = translations(reader_language.get()).ngettext(one, many, count)
        return self._filled(text, {"count": number(count), **values})

    def _filled(self, text: str, values: Mapping[str, object]) -> str:
        if self._html:
            # The catalogues are Deskhand's own, so only the values need escaping.
            return Markup(PLACEHOLDER.sub(lambda found: escape(values[found[1]]), text))
        return PLACEHOLDER.sub(lambda found: str(values[found[1]]), text)


_plain = Translator(html=False)
_, pgettext, ngettext = _plain.gettext, _plain.pgettext, _plain.ngettext
