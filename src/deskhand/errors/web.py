"""Reading the web and files raises these errors."""

from deskhand.errors.base import DeskhandError


class InvalidUrl(DeskhandError):
    """The text is not an http or https address."""

    code = "invalid_url"


class AddressNotAllowed(DeskhandError):
    """The address is not public, or its domain is ruled out."""

    code = "address_not_allowed"


class UrlNotSeen(DeskhandError):
    """The address has not come up in the conversation."""

    code = "url_not_seen"


class RobotsDenied(DeskhandError):
    """The site's robots.txt forbids the page."""

    code = "robots_denied"


class FetchFailed(DeskhandError):
    """The site could not be reached, or answered with an error."""

    code = "fetch_failed"


class Blocked(DeskhandError):
    """The site turned the reader away."""

    code = "blocked"


class NeedsBrowser(DeskhandError):
    """The page needs a sign-in or scripts."""

    code = "needs_browser"


class UnsupportedContent(DeskhandError):
    """The content cannot be turned into text."""

    code = "unsupported_content"


class ContentTooLarge(DeskhandError):
    """The content is past the size limit."""

    code = "content_too_large"


class NotCached(DeskhandError):
    """The page has not been read yet."""

    code = "not_cached"


class SearchFailed(DeskhandError):
    """The search service could not be reached, or refused."""

    code = "search_failed"


class FileNotFound(DeskhandError):
    """The project's `files/` has no such file."""

    code = "file_not_found"


class BrowserUnavailable(DeskhandError):
    """There is no browser, or it cannot take the step now."""

    code = "browser_unavailable"
