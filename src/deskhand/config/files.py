"""Reading a project's text files as editors really save them."""

import codecs
from pathlib import Path

from deskhand import limits
from deskhand.errors import InvalidProject, Problem

_ENCODINGS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    b"": "utf-8",
}


def read_bytes(folder: Path, name: str, most: int = limits.PROJECT_FILE_BYTES) -> bytes:
    """One byte more than `most` shows that the file is longer."""
    try:
        with (folder / name).open("rb") as file:
            return file.read(most + 1)
    except OSError as error:
        raise InvalidProject([Problem(name, 1, f"Cannot read it: {error.strerror}.")]) from None


def decode_text(content: bytes) -> str:
    """Decode UTF-8, or UTF-16 with its mark. A guess at any other could misread a rule."""
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if wide else "utf-8-sig")


def decode(name: str, content: bytes) -> str:
    if len(content) > limits.PROJECT_FILE_BYTES:
        raise InvalidProject([Problem(name, 1, "The file is over 1 MB. Shorten it.")])
    try:
        text = decode_text(content)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
    else:
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n")
        line = text.count("\n", 0, text.index("\0")) + 1
    raise InvalidProject([Problem(name, line, "This is not UTF-8 text. Save the file as UTF-8.")])


def encoded_like(content: bytes, text: str) -> bytes:
    """Encode a text with the mark, the encoding and the line ends that a file had."""
    mark = next(mark for mark in _ENCODINGS if content.startswith(mark))
    line_end = "\r\n" if "\r\n".encode(_ENCODINGS[mark]) in content else "\n"
    return mark + text.replace("\n", line_end).encode(_ENCODINGS[mark])


def read_text(folder: Path, name: str) -> str:
    return decode(name, read_bytes(folder, name))
