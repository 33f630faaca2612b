"""Defines the tool that reads the project's `files/`."""

from pydantic import Field

from deskhand import limits
from deskhand.tools.tool import Arguments, Tool, tool
from deskhand.web import SeenUrls, Web
from deskhand.web.files import Files


class _ReadArguments(Arguments):
    path: str = Field(description="The file's name, such as prices.xlsx.")
    query: str = Field(default="", description="What you want to find in the file.")
    offset: int | None = Field(
        default=None, ge=0, description="Only to read a long file part by part. Start at 0."
    )


def file_tool(files: Files, web: Web, seen: SeenUrls | None) -> Tool:
    @tool(_ReadArguments, timeout_seconds=limits.FETCH_SECONDS + 15)
    async def read_file(given: _ReadArguments, _call_id: str | None) -> str:
        """Read one of the business's own documents. A wrong name lists the files."""
        return await files.read(given.path, given.query, given.offset, web.max_chars, seen)

    return read_file
