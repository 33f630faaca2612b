"""A file's bytes as text. Unlike a web page's, they are read exactly or not at all."""

import codecs
import io
import re
from itertools import islice

from deskhand.errors import InvalidFile
from deskhand.web.convert.encoding import codec_of
from deskhand.web.convert.tables import SNIFFED_CHARS

_TELLING_LINE = re.compile(rb"(?<![^\r\n])[^\r\n\x80-\xff]*+[\x80-\xff][^\r\n]{0,500}")
_TELLING_LINES = 500


class Text:
    def __init__(self, body: bytes, notes: list[str]) -> None:
        self._body = body
        self._encoding = _encoding_of(body)
        if b"\0" in body[:SNIFFED_CHARS] and not self._encoding.startswith(("utf-16", "utf-32")):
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
        return self.lines().read(SNIFFED_CHARS)

    def whole(self) -> str:
        return self._body.decode(self._encoding)


def _encoding_of(body: bytes) -> str:
    if body.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"\0\0")):
        return codec_of(body[:4]).name
    # UTF-16 with no mark shows in the zero half of each delimiter and line end.
    start = body[:4096]
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) > 4 * min(even, odd) + max(2, len(start) // 50):
        return "utf-16-be" if even > odd else "utf-16-le"
    try:
        body.decode()
    except UnicodeDecodeError:
        telling = islice(_TELLING_LINE.finditer(body), _TELLING_LINES)
        return codec_of(b"\n".join(line[0] for line in telling)).name
    return "utf-8"
