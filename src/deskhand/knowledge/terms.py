"""The terms by which a text is indexed and a query is looked up."""

from zlib import crc32

from deskhand.text.terms import searchable


def terms_of(text: str) -> list[int]:
    return [crc32(word.encode()) for word in searchable(text).split()]
