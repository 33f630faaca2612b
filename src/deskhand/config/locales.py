"""Locales and time zones, as settings name them."""

from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator

from deskhand.errors import suggestion


def _timezone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        nearest = suggestion(name, available_timezones())
        advice = nearest if nearest.startswith("Did") else "Write it like Europe/Paris."
        raise ValueError(f"{name!r} is not a time zone. {advice}") from None
    return name


def _locale(name: str) -> str:
    import babel

    try:
        return str(babel.Locale.parse(name.strip().replace("-", "_")))
    except (ValueError, babel.UnknownLocaleError):
        raise ValueError(f"{name!r:.80} is not a locale. Write it like ru, th or pt-BR.") from None


TimeZone = Annotated[str, AfterValidator(_timezone)]
Locale = Annotated[str, AfterValidator(_locale)]
