"""Locales, time zones and replaced texts, as settings give them."""

from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator

from deskhand.errors import suggestion
from deskhand.i18n.notices import NOTICES


def _timezone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        nearest = suggestion(name, available_timezones())
        advice = nearest if nearest.startswith("Did") else "Write it like Europe/Paris."
        raise ValueError(f"{name!r} is not a time zone. {advice}") from None
    return name


def parse_locale(name: str) -> str:
    import babel

    try:
        return str(babel.Locale.parse(name.strip().replace("-", "_")))
    except (ValueError, babel.UnknownLocaleError):
        raise ValueError(f"{name!r:.80} is not a locale. Write it like ru, th or pt-BR.") from None


def _notice_name(name: str) -> str:
    if name not in NOTICES:
        raise ValueError(f"There is no text {name!r:.80}. {suggestion(name, NOTICES)}")
    return name


def _replacement(given: object) -> object:
    texts = list(given.values()) if isinstance(given, dict) else [given]
    if not all(isinstance(text, str) and text.strip() for text in texts):
        raise ValueError("Give a text, or one for each language, such as {ru: …, en: …}.")
    return given


TextReplacements = dict[
    Annotated[str, AfterValidator(_notice_name)],
    Annotated[str | dict[str, str], BeforeValidator(_replacement)],
]
TimeZone = Annotated[str, AfterValidator(_timezone)]
Locale = Annotated[str, AfterValidator(parse_locale)]
