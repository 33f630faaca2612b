"""The formats, and the endings of file names that stand for them."""

from pathlib import PurePath

FORMATS = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "json": "application/json",
    "jsonl": "application/x-ndjson",
}
_OTHER_ENDINGS = {"ndjson": "jsonl", "tab": "tsv"}


def format_of(name: str) -> str | None:
    ending = PurePath(name).suffix.lower().removeprefix(".")
    return ending if ending in FORMATS else _OTHER_ENDINGS.get(ending)
