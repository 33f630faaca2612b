"""Decodes bytes by the encoding that they declare, or else by chardet's guess."""

import codecs
import re
from collections.abc import Iterator
from itertools import islice

import webencodings  # type: ignore[import-untyped]

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CHARSET = re.compile(r"""charset\s*=\s*["']?\s*([\w:.-]+)""", re.IGNORECASE)
_XML_DECLARATION = re.compile(r"""\s*<\?xml[^>]{0,200}?encoding\s*=\s*["']([\w:.-]+)""")
# Comments and scripts are matched only to be stepped over.
_META = re.compile(
    r"<!--.*?(?:-->|\Z)|<script\b.*?(?:</script|\Z)|<meta[\s/]([^>]{0,2000})",
    re.IGNORECASE | re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""([\w-]+)\s*=\s*("[^"]*"|'[^']*'|[^\s"']+)""")
_DECLARATION_BYTES = 512 * 1024

_CANDIDATES = (
    *("utf-8", "utf-16-le", "utf-16-be", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254"),
    *("cp1255", "cp1256", "cp1257", "cp866", "cp874", "koi8_r"),
    *("gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949"),
)
# A word or two give chardet a near tie, in which `£5` would become `Ł5`. The commoner one wins it.
_HEAD_START = {"cp1252": 0.015, "cp1251": 0.01, "cp874": 0.005}
# This is what Excel writes on a computer that is set to the language.
_CODE_PAGES = {"th": "cp874", **dict.fromkeys(("ru", "uk", "be", "bg"), "cp1251")}
_LOCAL_HEAD_START = 0.04
_CP1251_CAPITALS = re.compile(rb"(?<![\x80-\xff])[\xa8\xc0-\xdf]{2,}+(?![\x80-\xff])")
_CP1251_LOWER = bytes.maketrans(bytes(range(0xC0, 0xE0)), bytes(range(0xE0, 0x100)))
_FOR_FILES = re.compile(r"utf-(8|16|32)|cp\d|iso8859|koi8|mac-|gb|big5|euc|shift|tis|ascii")
_SAMPLE_LINES = 500
_BLOCK_BYTES = 64 * 1024
_START_BYTES = 4096
_UTF16_SAMPLE_BYTES = 64
_NON_ASCII_LINE = re.compile(rb"(?<![^<>\r\n])[^<>\r\n\x80-\xff]*+[\x80-\xff][^<>\r\n]*")


def decode(body: bytes, content_type: str = "", *, is_html: bool = False) -> str:
    """Return the text. A byte that its encoding does not have becomes U+FFFD."""
    return codec_of(body, content_type, is_html=is_html).decode(body, "replace")[0]


def codec_of(
    body: bytes, content_type: str = "", *, is_html: bool = False, locale: str = "en"
) -> codecs.CodecInfo:
    """Ask, in a browser's order, the byte order mark, the header, the markup and chardet."""
    for mark, name in _BYTE_ORDER_MARKS.items():
        if body.startswith(mark):
            return codecs.lookup(name)
    in_header = _CHARSET.search(content_type)
    codec = _labelled_codec(in_header[1]) if in_header else None
    return codec or _declared_in_markup(body, is_html) or codecs.lookup(_guess(body, locale))


def named_codec(name: str) -> codecs.CodecInfo | None:
    """Look up an encoding that a person names, by Python's name for it or the web's."""
    try:
        codec = codecs.lookup(name)
    except (LookupError, ValueError):
        return _labelled_codec(name) if name.isascii() else None
    return codec if _FOR_FILES.match(codec.name) else None


def _labelled_codec(label: str) -> codecs.CodecInfo | None:
    """Look up a label as the web does, where `latin1` is windows-1252 and `gb2312` is GB18030."""
    encoding = webencodings.lookup(label)
    if encoding is None or encoding.name in ("replacement", "x-user-defined"):
        return None
    codec: codecs.CodecInfo = encoding.codec_info
    return codecs.lookup("gb18030") if encoding.name == "gbk" else codec


def _declared_in_markup(body: bytes, is_html: bool) -> codecs.CodecInfo | None:
    start = body[:_DECLARATION_BYTES].decode("latin-1")
    labels = [_meta_label(meta) for meta in _META.findall(start) if meta] if is_html else []
    if declaration := _XML_DECLARATION.match(start):
        labels.append(declaration[1])
    codec = next(filter(None, map(_labelled_codec, labels)), None)
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    return codecs.lookup("utf-8") if codec and codec.name.startswith("utf-16") else codec


def _meta_label(meta: str) -> str:
    attributes: dict[str, str] = {
        name.lower(): value.strip("\"'/ ") for name, value in _ATTRIBUTE.findall(meta)
    }
    if attributes.get("http-equiv", "").lower() == "content-type":
        found = _CHARSET.search(meta)
        return found[1] if found else ""
    return attributes.get("charset", "")


def _guess(body: bytes, locale: str) -> str:
    start = body[:_START_BYTES]
    # UTF-16 has its NULs all at even or all at odd places. Stray ones must not pass for it.
    if abs(start[::2].count(0) - start[1::2].count(0)) > max(2, len(start) // 50):
        # chardet knows UTF-16 by its letters, so it gets the header without the rows of figures.
        sample = start[: start.index(0) // 2 * 2 + _UTF16_SAMPLE_BYTES]
    elif _is_utf8(sample := b"\n".join(islice(_non_ascii_lines(body), _SAMPLE_LINES))):
        return "utf-8"
    scores = _scores(sample)
    # chardet knows Cyrillic by its small letters, and those of KOI8-R are windows-1251's capitals.
    lowered = _CP1251_CAPITALS.sub(lambda word: word[0].translate(_CP1251_LOWER), sample)
    if "cp1251" in scores and lowered != sample:
        scores["cp1251"] = max(scores["cp1251"], _scores(lowered).get("cp1251", 0))
    head_start = _HEAD_START | {_CODE_PAGES.get(locale.partition("_")[0]): _LOCAL_HEAD_START}
    return max(scores, key=lambda name: scores[name] + head_start.get(name, 0))


def _scores(sample: bytes) -> dict[str, float]:
    from chardet import detect_all

    matches = detect_all(
        sample, ignore_threshold=True, compat_names=False, include_encodings=_CANDIDATES
    )
    return {match["encoding"] or "utf-8": match["confidence"] for match in matches}


def _non_ascii_lines(body: bytes) -> Iterator[bytes]:
    """Yield the text that tells encodings apart. Markup and plain rows would drown it."""
    start = 0
    while start < len(body):
        end = body.find(b"\n", start + _BLOCK_BYTES) + 1 or len(body)
        if not body[start:end].isascii():
            yield from (line[0] for line in _NON_ASCII_LINE.finditer(body, start, end))
        start = end


def _is_utf8(sample: bytes) -> bool:
    """Allow a few damaged bytes: for a single one, chardet reads all the rest as KOI8-R."""
    intact = sample.decode("utf-8", "ignore")
    damaged = len(sample) - len(intact.encode())
    return damaged * 4 <= len(intact) - len(intact.encode("ascii", "ignore"))
