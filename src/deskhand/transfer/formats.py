"""Lists the formats, and the endings of file names that stand for them."""

from deskhand.documents.kinds import MEDIA_TYPES, media_type_of_name

FORMATS = {name: MEDIA_TYPES[f".{name}"] for name in ("csv", "tsv", "xlsx", "json", "jsonl")}


def format_of(name: str) -> str | None:
    media_type = media_type_of_name(name)
    return next((format for format in FORMATS if FORMATS[format] == media_type), None)
