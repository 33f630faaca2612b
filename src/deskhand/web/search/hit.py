from typing import NamedTuple


class Hit(NamedTuple):
    url: str
    title: str
    snippet: str


def hits_in(results: object, url: str, snippet: str) -> list[Hit]:
    """From a service's list of results, given its names for the fields. Any may be missing."""
    return [
        Hit(
            *(
                part if isinstance(part := each.get(name), str) else ""
                for name in (url, "title", snippet)
            )
        )
        for each in (results if isinstance(results, list) else [])
        if isinstance(each, dict)
    ]
