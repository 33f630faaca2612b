"""The console's addresses. Keys and ids go in the query, since they may hold `/` or be `..`."""

from urllib.parse import quote, urlencode

HOME = "/console"


def address(*parts: object, **query: object) -> str:
    path = "".join(f"/{quote(str(part), safe='')}" for part in parts)
    given = {name: value for name, value in query.items() if value not in (None, "", [])}
    return f"{HOME}{path}?{urlencode(given, doseq=True)}".removesuffix("?")


def file_address(file: str, *action: str, **query: object) -> str:
    """Return the address of the text editor for a file of the draft, such as `agents/a.yaml`."""
    folder, _, name = file.rpartition("/")
    return address("draft", folder or "project", name, *action, **query)


def welcome_address(link: str, then: str | None = None) -> str:
    return address("welcome", link=link, next=then)


def conversation_address(id: str) -> str:
    return address("inbox", tab="all", id=id)
