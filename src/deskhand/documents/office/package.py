"""Opens the XML parts of an office document's archive."""

import posixpath
import zipfile
from functools import cache
from xml.etree.ElementTree import Element, fromstring

from deskhand import limits
from deskhand.errors import ContentTooLarge

DEEPEST_STYLE = 20
"""Styles may be based on each other in a circle, so no more than these are followed."""
_LINK_NAMESPACES = ("officeDocument/2006/relationships", "officeDocument/relationships")


class Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        # Some programs spell a part's name in another case, or with backslashes.
        self._parts = {e.filename.lower().replace("\\", "/"): e for e in archive.infolist()}
        self._size_without_media = sum(
            entry.file_size
            for name, entry in self._parts.items()
            if "/media/" not in name and not name.startswith("pictures/")
        )

    def check_size(self, at_least: int = 0) -> None:
        if max(self._size_without_media, at_least) > limits.OFFICE_XML_BYTES:
            raise ContentTooLarge(
                f"The document unpacks to over {limits.OFFICE_XML_BYTES // 2**20} MB. Split it up."
            )

    def find(self, start: str) -> str:
        """Return the name of the first part that begins so, or ""."""
        return min((name for name in self._parts if name.startswith(start)), default="")

    def tree(self, part: str) -> Element:
        """Return a part without its namespaces, which differ from version to version.

        A part that is missing is empty. A reference to another part keeps the prefix `r-`.
        """
        if (entry := self._parts.get(part.lower())) is None:
            return Element("missing")
        self.check_size(entry.file_size)  # The part may lie among the pictures.
        root = fromstring(self._archive.read(entry))
        for element in root.iter():
            element.tag = _short(element.tag)
            if attributes := element.items():
                element.attrib = {_short(name): value for name, value in attributes}
        return root

    def links(self, part: str) -> dict[str, tuple[str, str]]:
        """Return the kind and the target of each of a part's references, by its id."""
        folder, name = posixpath.split(part)
        links = {}
        for link in self.tree(f"{folder}/_rels/{name}.rels"):
            target = link.get("Target", "")
            if link.get("TargetMode") != "External":
                target = posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
            links[link.get("Id", "")] = posixpath.basename(link.get("Type", "")), target
        return links

    def linked(self, part: str, kind: str) -> list[str]:
        return [target for its_kind, target in self.links(part).values() if its_kind == kind]


@cache
def _short(name: str) -> str:
    namespace, _, local = name.rpartition("}")
    return f"r-{local}" if namespace.endswith(_LINK_NAMESPACES) else local


def value(element: Element | None, path: str, default: str = "") -> str:
    """Return the `val` of a descendant, which is how Office stores most settings."""
    found = None if element is None else element.find(path)
    return default if found is None else found.get("val", default)


def whole_number(text: str | None, default: int) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 10 else default
