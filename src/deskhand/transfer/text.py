"""Decodes a file to import. Unlike a web page, it is read exactly or not at all."""

import io

from deskhand.documents.delimited import SAMPLE_CHARS
from deskhand.documents.encoding import codec_of, named_codec
from deskhand.errors import InvalidArguments, InvalidFile
from deskhand.transfer.source import ImportSource


class TextFile:
    def __init__(self, body: bytes, source: ImportSource) -> None:
        self._body = body
        chosen = source.choices.encoding
        codec = named_codec(chosen) if chosen else codec_of(body, locale=source.locale)
        if codec is None:
            raise InvalidArguments(
                f"{chosen!r:.80} is not an encoding. Write it like utf-8, windows-1251 or cp874."
            )
        # This one takes off a byte order mark, if there is one.
        self._encoding = "utf-8-sig" if codec.name == "utf-8" else codec.name
        source.reading.encoding = name = codec.name.removesuffix("-sig")
        if name in ("utf-16", "utf-32") and codec_of(body).name != name:
            # A stream that has no byte order mark must be told its order.
            self._encoding = f"{name}-{'be' if body[:1] == bytes(1) else 'le'}"
        if b"\0" in body[:SAMPLE_CHARS] and not self._encoding.startswith(("utf-16", "utf-32")):
            line = body.count(b"\n", 0, body.index(b"\0")) + 1
            raise InvalidFile(
                f"Line {line} has a NUL byte, which is not text. Remove it, or save the file as "
                "CSV, TSV, XLSX or JSON."
            )
        try:
            body.decode(self._encoding)
        except UnicodeDecodeError as error:
            line = error.object[: error.start].decode(name, "replace").count("\n") + 1
            raise InvalidFile(
                f"Line {line} has bytes that are not {name} text. Correct it and save the file "
                "as UTF-8, or choose another encoding."
            ) from None
        if not chosen and not name.startswith("utf"):
            source.notes.append(
                f"The file is not in UTF-8, and was read as {name}. If its letters "
                "look wrong, choose another encoding."
            )

    def lines(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self._body), self._encoding, newline="")

    def start(self) -> str:
        return self.lines().read(SAMPLE_CHARS)

    def whole(self) -> str:
        return self._body.decode(self._encoding)
