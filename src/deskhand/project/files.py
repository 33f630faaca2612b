"""A version's `files/`: the draft's from the folder, and a publication's from its snapshot."""

import asyncio
from functools import partial
from pathlib import Path

from deskhand import limits
from deskhand.config.folder import FILES_FOLDER, attachment_paths
from deskhand.errors import FileNotFound
from deskhand.publications import Snapshots
from deskhand.web.files import File, Files

_PREFIX = f"{FILES_FOLDER}/"


def files_in_folder(folder: Path) -> Files:
    def listing() -> dict[str, File]:
        return {
            name.removeprefix(_PREFIX): File(
                ((status := path.stat()).st_mtime_ns, status.st_size),
                partial(asyncio.to_thread, _read, path),
            )
            for name, path in attachment_paths(folder).items()
        }

    return Files(lambda: asyncio.to_thread(listing))


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(limits.FETCH_BYTES + 1)
    except OSError as error:
        raise FileNotFound(f"{path.name} cannot be opened: {error.strerror}.") from None


def files_in_snapshot(snapshots: Snapshots, snapshot: str) -> Files:
    files: dict[str, File] | None = None

    async def listing() -> dict[str, File]:
        nonlocal files
        if files is None:
            files = {
                name.removeprefix(_PREFIX): File(digest, partial(snapshots.content, digest), digest)
                for name, digest in (await snapshots.hashes(snapshot)).items()
                if name.startswith(_PREFIX)
            }
        return files

    return Files(listing)
