"""The readers fetch a page and give its text. Importing this loads the HTTP client."""

from deskhand.web.readers.chain import Readers
from deskhand.web.readers.reader import FetchedPage

__all__ = ["FetchedPage", "Readers"]
