"""What a knowledge is made of: files and pages, each with the id of its document."""

from collections.abc import Awaitable, Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from typing import NamedTuple

from deskhand import limits
from deskhand.documents.kinds import media_type_of_name
from deskhand.errors import ContentTooLarge, DeskhandError, FileNotFound
from deskhand.ids import stable_id
from deskhand.web.files import File

INDEX_VERSION = 4
"""Raise this with any change to how documents are read, cut or turned into terms."""


class Text(NamedTuple):
    title: str
    markdown: str
    has_pages: bool = False
    """The Markdown marks where each page starts."""


@dataclass(frozen=True)
class Source:
    name: str
    """This is a path under `files/`, or an address."""
    document: str
    read: Callable[[], Awaitable[Text]]
    is_page: bool = False


class SourceChanged(FileNotFound):
    """The content is no longer the one that the document's id stands for."""


def document_id(digest: str, media_type: str) -> str:
    return stable_id(INDEX_VERSION, digest, media_type)


class FileSources:
    """Names each file's document. A draft's file is hashed again only once it has changed."""

    def __init__(self) -> None:
        self._digests: dict[str, tuple[Hashable, str]] = {}

    async def of(self, files: Mapping[str, File]) -> list[Source]:
        sources = []
        for path, file in files.items():
            digest = file.digest or await self._digest(path, file)
            id = document_id(digest, media_type_of_name(path))
            sources.append(Source(path, id, partial(_read_file, path, file, digest)))
        return sources

    async def _digest(self, path: str, file: File) -> str:
        version, digest = self._digests.get(path, (None, ""))
        if version != file.version:
            try:
                digest = sha256(await file.read()).hexdigest()
            except DeskhandError:
                # Indexing meets the same error, and lists it.
                return stable_id(path, repr(file.version))
            self._digests[path] = file.version, digest
        return digest


async def _read_file(path: str, file: File, digest: str) -> Text:
    from deskhand.documents.conversion import convert

    body = await file.read()
    if sha256(body).hexdigest() != digest:
        raise SourceChanged("The file changed while it was being read. Sync again.")
    if len(body) > limits.FETCH_BYTES:
        raise ContentTooLarge("The file is over 20 MB. Split it up.")
    document = await convert(body, media_type_of_name(path), "")
    return Text(document.title, document.text, document.has_pages)
