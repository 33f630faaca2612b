"""Decides how much of a long text a model gets: all of it, a sample, or one part."""

from deskhand.documents.workers import run_on_text
from deskhand.errors import InvalidArguments
from deskhand.text import sample_coverage

_NOTICE_CHARS = 160


async def sample_or_page(
    heading: str, text: str, query: str, offset: int | None, max_chars: int
) -> str:
    if len(text) <= max_chars:
        return f"{heading}\n\n{text}"
    room = max(max_chars - len(heading) - _NOTICE_CHARS, max_chars // 2, 1)
    # Models fill in every argument. Beside a query, offset 0 is such filling.
    if offset is None or (offset == 0 and query.strip()):
        sample = await run_on_text(sample_coverage, text, query, room)
        notice = (
            f"This is a sample of {len(text)} characters. Give a query to aim it, "
            "or offset=0 and no query to read it all, part by part."
        )
        return f"{heading}\n{notice}\n\n{sample}"
    if not 0 <= offset < len(text):
        raise InvalidArguments(
            f"offset {offset} is outside the text, which has {len(text)} characters. "
            f"Give one from 0 to {len(text) - 1}."
        )
    end = _end_of_part(text, offset, room)
    onward = f"The next part begins at offset={end}." if end < len(text) else "This is the end."
    return f"{heading}\nCharacters {offset} to {end} of {len(text)}. {onward}\n\n{text[offset:end]}"


def _end_of_part(text: str, start: int, room: int) -> int:
    """End the part after a line, or else a word, where that leaves the part nearly full."""
    end = start + room
    if end >= len(text):
        return len(text)
    for separator in "\n ":
        if (found := text.rfind(separator, end - room // 5, end)) != -1:
            return found + 1
    return end
