"""Words what a message holds beside its text, alike in every channel, for the model and staff."""

from collections.abc import Iterable

_QUOTE_CHARS = 1000


def described(kind: str, *details: object) -> str:
    """Return a line such as `[Sticker: 👍]`. Empty details are left out."""
    given = ", ".join(filter(None, (" ".join(str(each or "").split()) for each in details)))
    return f"[{kind}: {given}]" if given else f"[{kind}]"


def quoted(text: str | None) -> str:
    """Word the message that this one replies to. Its text may be unknown."""
    if not (text := (text or "").strip()):
        return described("In reply to an earlier message")
    return described("In reply to", text[:_QUOTE_CHARS] + "…" * (len(text) > _QUOTE_CHARS))


def contact(name: str | None, *details: str | None) -> str:
    """The details are phone numbers, email addresses and the like."""
    return described("Contact", name, *details)


def location(latitude: float, longitude: float, *details: str | None) -> str:
    """The details are the place's name and address."""
    return described("Location", *details, f"latitude {latitude}", f"longitude {longitude}")


def forwarded(sender: str | None = None) -> str:
    return described("Forwarded from", sender) if sender else described("Forwarded")


def unsupported(kind: str) -> str:
    return described("A message that cannot be shown here", kind.replace("_", " "))


def joined(lines: Iterable[str | None]) -> str:
    """Return one message's text. Put a quote first, and the customer's own words last."""
    return "\n".join(line for line in lines if line and line.strip())
