"""Tells what kind of file some bytes are, whatever their name or their server says."""

import mimetypes
import re
from pathlib import PurePath
from typing import Literal

from deskhand.errors import UnsupportedContent

BinaryKind = Literal["pdf", "zip", "old_office", "unreadable"]
TextKind = Literal["html", "json", "other_markup", "plain"]

MEDIA_TYPES = {
    **dict.fromkeys((".html", ".htm", ".xhtml"), "text/html"),
    **dict.fromkeys((".md", ".markdown"), "text/markdown"),
    **dict.fromkeys((".jsonl", ".ndjson"), "application/x-ndjson"),
    **dict.fromkeys((".tsv", ".tab"), "text/tab-separated-values"),
    ".csv": "text/csv",
    ".json": "application/json",
    ".txt": "text/plain",
    ".pdf": "application/pdf",
    ".png": "image/png",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
IMAGE_TYPES = frozenset(f"image/{kind}" for kind in ("jpeg", "png", "gif", "webp"))
PASSIVE_MEDIA_TYPES = IMAGE_TYPES | {
    *(f"audio/{kind}" for kind in ("ogg", "mpeg", "mp4", "wav", "webm", "aac")),
    "video/mp4",
}
"""A browser may show these in place, since none can hold a script."""
_UNKNOWN_TYPE = "application/octet-stream"
_OTHER_SPELLINGS = {
    **dict.fromkeys(("audio/m4a", "audio/x-m4a"), "audio/mp4"),
    "audio/x-wav": "audio/wav",
    "audio/mp3": "audio/mpeg",
}
_MEDIA_TYPE = re.compile(r"[a-z]{1,20}/[\w.+-]{1,100}", re.ASCII)
# Only these signatures are believed. Others are a few letters that text may begin with, as `BM`.
_SIGNATURES: dict[str, BinaryKind] = {
    ".pdf": "pdf",
    ".docx": "zip",
    ".doc": "old_office",
    **dict.fromkeys((".png", ".gif", ".jpeg", ".gz"), "unreadable"),
}
_SIGNATURE_BYTES = 1024
# Markup has no signature: it may be in any letter case or encoding, and follow comments.
_TEXT_STARTS: dict[TextKind, re.Pattern[str]] = {
    "html": re.compile(
        r"\s*(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)*+"
        r"<(?:!doctype\s+html|html|head|body|script|meta|title|div|table|h1|p)[\s>]",
        re.IGNORECASE | re.DOTALL,
    ),
    "other_markup": re.compile(r"\s*(?:<\?xml|<!doctype|\{\\rtf)", re.IGNORECASE),
    "json": re.compile(r'\s*(?:\[\s*[{\]]|\{\s*["}])'),
}


def binary_kind(body: bytes, content_type: str = "") -> BinaryKind | None:
    """Return the kind that the file's signature shows, or None if the file may be text."""
    import puremagic

    start = body[:_SIGNATURE_BYTES]
    # A server's stray output may stand before a PDF.
    if "pdf" in media_type_of(content_type) and b"%PDF-" in start:
        return "pdf"
    try:
        matches = puremagic.magic_string(start.lstrip())
    except (puremagic.PureError, ValueError):
        return None
    kinds = (_SIGNATURES.get(match.extension) for match in matches if match.offset == 0)
    return next(filter(None, kinds), None)


def text_kind(start: str) -> TextKind:
    """Return the kind that the beginning of a text shows."""
    return next((kind for kind, pattern in _TEXT_STARTS.items() if pattern.match(start)), "plain")


def media_type_of(content_type: str) -> str:
    return re.split(r"[;,]", content_type)[0].strip().lower()


def media_type_of_name(name: str) -> str:
    """Return the media type that a file name's ending stands for, or "" for another ending."""
    return MEDIA_TYPES.get(PurePath(name).suffix.lower(), "")


def may_be_readable(content_type: str) -> bool:
    """Return False where the type alone shows that a download would be wasted."""
    media_type = media_type_of(content_type)
    is_media = media_type.startswith(("image/", "audio/", "video/", "font/"))
    return not is_media or media_type.endswith("+xml")


def unsupported(media_type: str) -> UnsupportedContent:
    return UnsupportedContent(
        f"The content ({media_type or 'of no stated type':.100}) is not HTML, PDF, DOCX, XLSX, "
        "PPTX, OpenDocument or text. Look for a version in one of those."
    )


def true_media_type(body: bytes, stated: str, name: str) -> str:
    """Return an upload's type. It is a photo's only if the file's signature says so."""
    import puremagic

    try:
        matches = puremagic.magic_string(body[:_SIGNATURE_BYTES])
    except (puremagic.PureError, ValueError):
        matches = []
    # Only the best match counts, since WAV and AVI files begin as WebP images do.
    best = matches[:1]
    if image := next((each.mime_type for each in best if each.mime_type in IMAGE_TYPES), None):
        return str(image)
    claimed = media_type_of(stated)
    if not _MEDIA_TYPE.fullmatch(claimed) or claimed == _UNKNOWN_TYPE:
        claimed = media_type_of_name(name) or mimetypes.guess_type(name)[0] or _UNKNOWN_TYPE
    claimed = _OTHER_SPELLINGS.get(claimed, claimed)
    return _UNKNOWN_TYPE if body and claimed in IMAGE_TYPES else claimed
