"""Reads the project's `files/` through the same converters and paging as pages.

A path is looked up among the names of the files that are there, and is never handed to the file
system, so no spelling of it can lead anywhere else.
"""

import time
import unicodedata
from collections.abc import Awaitable, Callable, Hashable, Mapping
from difflib import get_close_matches
from pathlib import PurePosixPath
from typing import NamedTuple

from deskhand import limits
from deskhand.documents.conversion import ParsedDocument, convert
from deskhand.documents.kinds import media_type_of_name
from deskhand.documents.workers import run_on_text
from deskhand.errors import ContentTooLarge, FileNotFound
from deskhand.web.paging import sample_or_page
from deskhand.web.seen import SeenUrls, link_marks

_KEPT_DOCUMENTS = 8
_NAMES_SHOWN = 20
_FEW_FILES = 500
_PAUSE_PER_LISTING = 50
_LONGEST_PAUSE_SECONDS = 10


class File(NamedTuple):
    version: Hashable
    """The version changes with the content."""
    read: Callable[[], Awaitable[bytes]]
    digest: str | None = None
    """This is the content's SHA-256, where that is known without reading it."""


class Files:
    def __init__(self, listing: Callable[[], Awaitable[Mapping[str, File]]]) -> None:
        """`listing` gives each file by its path under `files/`."""
        self._list = listing
        self._listed: Mapping[str, File] | None = None
        self._list_again_at = 0.0
        self._converted: dict[tuple[str, Hashable], tuple[ParsedDocument, str]] = {}

    async def listing(self) -> Mapping[str, File]:
        """Return the files as they are now. It is the same object until one of them changes."""
        began, found, known = time.monotonic(), await self._list(), self._listed
        took = time.monotonic() - began
        if known is None or (known is not found and _versions(known) != _versions(found)):
            self._listed = known = found
        pause = min(took * _PAUSE_PER_LISTING, _LONGEST_PAUSE_SECONDS)
        self._list_again_at = time.monotonic() + pause if len(found) > _FEW_FILES else 0
        return known

    async def recent_listing(self) -> Mapping[str, File]:
        """Return the listing. That of a large folder is slow to make, so it may be seconds old."""
        if self._listed is not None and time.monotonic() < self._list_again_at:
            return self._listed
        return await self.listing()

    async def read(
        self, path: str, query: str, offset: int | None, max_chars: int, seen: SeenUrls | None
    ) -> str:
        files = await self.listing()
        name = _named(path, list(files))
        document, links = await self._document(name, files[name])
        heading = f"[file:{name}] {document.title}".rstrip()
        text = document.text or "The file has no text."
        shown = await sample_or_page(heading, text, query[: limits.QUERY_CHARS], offset, max_chars)
        if seen is not None:
            seen.note_links(links)
        return shown

    async def _document(self, name: str, file: File) -> tuple[ParsedDocument, str]:
        """Return the file's text and links. They are kept, since a long file is read part by
        part."""
        if not (known := self._converted.get((name, file.version))):
            if len(body := await file.read()) > limits.FETCH_BYTES:
                raise ContentTooLarge(f"{name} is over 20 MB. Its owner can split it up.")
            document = await convert(body, media_type_of_name(name), "")
            known = document, await run_on_text(link_marks, document.text)
            self._converted[name, file.version] = known
            if len(self._converted) > _KEPT_DOCUMENTS:
                del self._converted[next(iter(self._converted))]
        return known


def _versions(files: Mapping[str, File]) -> dict[str, Hashable]:
    return {name: file.version for name, file in files.items()}


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()


def _named(path: str, names: list[str]) -> str:
    written = path[:1000].strip().replace("\\", "/").removeprefix("./")
    by_folded = {_folded(name): name for name in names}
    for spelling in (written, written.removeprefix("files/")):
        if name := spelling if spelling in names else by_folded.get(_folded(spelling)):
            return name
    stem = _folded(PurePosixPath(written).stem)
    near = get_close_matches(_folded(written), by_folded, _NAMES_SHOWN, 0.5)
    near += [name for name in by_folded if stem and stem in name and name not in near]
    listed = ", ".join(by_folded[name] for name in (near or list(by_folded))[:_NAMES_SHOWN])
    choices = f"{'Near names' if near else 'Files'}: {listed}." if names else "There are no files."
    raise FileNotFound(f"There is no file {written!r:.200} in the project's files. {choices}")
