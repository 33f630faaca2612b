"""Says why a page could not be read, in the same words from every reader."""

from http.client import responses

from deskhand import limits
from deskhand.errors import (
    Blocked,
    ContentTooLarge,
    DeskhandError,
    FetchFailed,
    NeedsBrowser,
    RobotsDenied,
    TimedOut,
)
from deskhand.web.address import Address

_USE_A_BROWSER = "Open it in a browser if you have one; otherwise say that you cannot read it."


class PageGone(FetchFailed):
    """The site says that there is no such page, so no other reader will find it."""


class SiteDown(FetchFailed):
    """The site answered with a fault that is likely to pass."""


class NoAnswer(FetchFailed):
    """Nothing was heard from the site."""


class ReaderFailed(NoAnswer):
    """The reader failed, which says nothing about the site."""


class RobotsUnavailable(RobotsDenied):
    """The site's robots.txt is failing, which forbids everything until it is back."""


def is_transient(error: DeskhandError) -> bool:
    return isinstance(error, SiteDown | NoAnswer | TimedOut)


def of_status(address: Address, status: int) -> DeskhandError:
    answer = f"{address!s:.300} answered HTTP {status} {responses.get(status, '')}".rstrip()
    if status == 401:
        return NeedsBrowser(f"{answer}: it needs a sign-in. {_USE_A_BROWSER}")
    if status in (403, 451):
        return Blocked(f"{answer}: the site turned the reader away. Use another source.")
    if status in (404, 410):
        return PageGone(f"{answer}. Check the address, or look for another page.")
    if status in (408, 425, 429) or status >= 500:
        return SiteDown(f"{answer}. Try again later.")
    return FetchFailed(f"{answer}. Check the address, or use another source.")


def challenged(address: Address, status: int) -> Blocked:
    return Blocked(
        f"{address!s:.300} answered HTTP {status} with a page that turns robots away. "
        "Use another source."
    )


def needs_sign_in(address: Address) -> NeedsBrowser:
    return NeedsBrowser(f"{address!s:.300} is a sign-in page. {_USE_A_BROWSER}")


def needs_scripts(address: Address) -> NeedsBrowser:
    return NeedsBrowser(f"{address!s:.300} is empty until its scripts run. {_USE_A_BROWSER}")


def empty(address: Address, status: int) -> FetchFailed:
    return FetchFailed(f"{address!s:.300} answered HTTP {status} with no text. Use another source.")


def too_large(address: Address) -> ContentTooLarge:
    return ContentTooLarge(
        f"{address!s:.300} is over {limits.FETCH_BYTES // 2**20} MB. Look for a smaller page."
    )


def too_slow(address: Address) -> TimedOut:
    return TimedOut(
        f"{address!s:.300} could not be read within {limits.FETCH_SECONDS} s. Try again later."
    )


def robots_denied(address: Address) -> RobotsDenied:
    return RobotsDenied(f"The site's robots.txt forbids {address!s:.300}. Use another source.")
