"""Decodes a file to import. Unlike a web page, it is read exactly or not at all."""

import io

from deskhand.documents.delimited import SAMPLE_CHARS
from deskhand.documents.encoding import codec_of
from deskhand.errors import InvalidFile


class TextFile:
    def __init__(self, body: bytes, notes: list[str]) -> None:
        self._body = body
        self._encoding = codec_of(body).name
        if b"\0" in body[:SAMPLE_CHARS] and not self._encoding.startswith(("utf-16", "utf-32")):
            line = body.count(b"\n", 0, body.index(b"\0")) + 1
            raise InvalidFile(
                f"Line {line} has a NUL byte, which is not text. Remove it, or save the file as "
                "CSV, TSV, XLSX or JSON."
            )
        try:
            body.decode(self._encoding)
        except UnicodeDecodeError as error:
            line = body[: error.start].decode(self._encoding, "replace").count("\n") + 1
            raise InvalidFile(
                f"Line {line} has bytes that are not {self._encoding.removesuffix('-sig')} text, "
                "unlike the rest. Correct it, and save the file as UTF-8."
            ) from None
        if not self._encoding.startswith("utf"):
            notes.append(
                f"The file is not in UTF-8, and was read as {self._encoding}. If its letters "
                "look wrong, save it as UTF-8."
            )

    def lines(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self._body), self._encoding, newline="")

    def start(self) -> str:
        return self.lines().read(SAMPLE_CHARS)

    def whole(self) -> str:
        return self._body.decode(self._encoding)
