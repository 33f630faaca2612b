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
# What unlabelled pages are really written in, the likeliest first.
_GUESSES = (
    *("cp1252", "cp1251", "cp874", "gb18030", "cp932", "cp949", "big5", "euc_jp", "koi8_r"),
    *("cp1250", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp866"),
)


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
    in_long_runs = sum(map(len, re.findall(rb"[\x80-\xff]{3,}", words)))
    if in_long_runs * 5 < len(re.findall(rb"[\x80-\xff]", words)) and len(words) < 200:
        return codecs.lookup("cp1252")

    from charset_normalizer import from_bytes

    matches = from_bytes(words, cp_isolation=list(_GUESSES), preemptive_behaviour=False)
    best = matches.best()
    if best is None:
        return codecs.lookup("cp1252")
    as_good = {
        name
        for match in matches
        if match.chaos <= best.chaos and match.coherence >= best.coherence
        for name in match.could_be_from_charset
    }
    return codecs.lookup(next((name for name in _GUESSES if name in as_good), best.encoding))
