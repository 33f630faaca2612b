"""From bytes and a media type to titled markdown, for pages and files alike."""

from deskhand.web.convert.document import Document, clean, convert, may_be_readable, unsupported

__all__ = ["Document", "clean", "convert", "may_be_readable", "unsupported"]
