"""The readers, which fetch a page and give its text. Importing this loads the HTTP client."""

from deskhand.web.readers.chain import Readers
from deskhand.web.readers.reader import Reading

__all__ = ["Readers", "Reading"]
