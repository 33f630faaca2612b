"""Character encodings in a browser's order: byte order mark, header, the page's word, a guess."""

import codecs
import re

import webencodings  # type: ignore[import-untyped]

_MARKS = {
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
_SEARCHED_BYTES = 512 * 1024
# What unlabelled text is really written in.
_LATIN = ("cp1252", "cp1250", "cp1254", "cp1257")
_NOT_LATIN = (
    *("cp1251", "cp874", "gb18030", "cp932", "cp949", "big5hkscs", "euc_jis_2004", "koi8_r"),
    *("cp1253", "cp1255", "cp1256", "cp866"),
)
# A word or two tell too little, and then the likelier encoding should win.
_HEAD_START = {"cp1252": 0.005, "cp1251": 0.02, "cp874": 0.02}
_FOREIGN_WORD = re.compile(rb"[\x80-\xff]{3,}|(?<![A-Za-z])[\x80-\xff]{2}(?![A-Za-z])")


def decode(body: bytes, content_type: str = "", *, is_html: bool = False) -> str:
    return codec_of(body, content_type, is_html=is_html).decode(body, "replace")[0]


def codec_of(body: bytes, content_type: str = "", *, is_html: bool = False) -> codecs.CodecInfo:
    for mark, name in _MARKS.items():
        if body.startswith(mark):
            return codecs.lookup(name)
    in_header = _CHARSET.search(content_type)
    codec = _codec(in_header[1]) if in_header else None
    return codec or _declared(body, is_html) or _guess(body)


def _codec(label: str) -> codecs.CodecInfo | None:
    """By the web's labels, under which `latin1` is windows-1252 and `gb2312` is GB18030."""
    encoding = webencodings.lookup(label)
    if encoding is None or encoding.name in ("replacement", "x-user-defined"):
        return None
    codec: codecs.CodecInfo = encoding.codec_info
    return codecs.lookup("gb18030") if encoding.name == "gbk" else codec


def _declared(body: bytes, is_html: bool) -> codecs.CodecInfo | None:
    start = body[:_SEARCHED_BYTES].decode("latin-1")
    labels = [_meta_label(meta) for meta in _META.findall(start) if meta] if is_html else []
    if declaration := _XML_DECLARATION.match(start):
        labels.append(declaration[1])
    codec = next(filter(None, map(_codec, labels)), None)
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


def _guess(body: bytes) -> codecs.CodecInfo:
    as_utf8 = body.decode("utf-8", "replace")
    broken = as_utf8.count("\ufffd")
    foreign = len(as_utf8) - len(as_utf8.encode("ascii", "ignore"))
    if broken * 5 <= foreign:
        return codecs.lookup("utf-8")
    # Markup and scripts would drown the few words that tell encodings apart.
    runs = re.findall(rb"[^<>\n]+", body[: _SEARCHED_BYTES * 4])
    words = b"\n".join(run for run in runs if not run.isascii())
    # Western text has its accented letters one or two at a time, between plain ones.
    in_foreign_words = sum(map(len, _FOREIGN_WORD.findall(words)))
    is_western = in_foreign_words * 5 < len(re.findall(rb"[\x80-\xff]", words))
    if not words or (is_western and len(words) < 200):
        return codecs.lookup("cp1252")

    from chardet import detect_all

    matches = detect_all(
        words,
        ignore_threshold=True,
        compat_names=False,
        include_encodings=_LATIN if is_western else _LATIN + _NOT_LATIN,
        empty_input_encoding="cp1252",
    )
    scores = {match["encoding"] or "cp1252": match["confidence"] for match in matches}
    return codecs.lookup(max(scores, key=lambda name: scores[name] + _HEAD_START.get(name, 0)))
