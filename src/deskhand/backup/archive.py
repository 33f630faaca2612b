"""The backup file: a ZIP archive of a manifest, a database and the draft's files."""

import errno
import json
import lzma
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pydantic import BaseModel, field_validator

from deskhand.db.opening import known_schemas
from deskhand.errors import InvalidFile

FORMAT = 1
DATABASE = "deskhand.db"
DRAFT = "draft"
_MANIFEST = "deskhand-backup.json"
_MANIFEST_BYTES = 16 * 1024**2
_ZIP_MARK = b"PK\x03\x04"
# What `zipfile` raises depends on which byte is wrong.
_DAMAGE = (BadZipFile, EOFError, KeyError, RuntimeError, ValueError, lzma.LZMAError, zlib.error)


class Manifest(BaseModel):
    format: int = FORMAT
    database_schema: str
    release: str
    project: str
    project_id: int
    made_at: datetime
    files: list[str]

    @field_validator("files")
    @classmethod
    def _inside_the_folder(cls, names: list[str]) -> list[str]:
        if any(Path(name).anchor or ".." in Path(name).parts for name in names):
            raise ValueError("a path leads out of the folder")
        return names


def write(path: Path, manifest: Manifest, database: Path, draft: Mapping[str, Path]) -> None:
    path.touch(mode=0o600)
    with path.open("wb") as file:
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=3, strict_timestamps=False) as archive:
            archive.writestr(_MANIFEST, manifest.model_dump_json(indent=2))
            archive.write(database, DATABASE)
            for name, source in draft.items():
                archive.write(source, PurePosixPath(DRAFT, name))
        file.flush()
        os.fsync(file.fileno())


def manifest_of(path: Path) -> Manifest:
    with _opened(path) as archive:
        return _manifest(archive, path)


def unpack(path: Path, into: Path) -> Manifest:
    """Extract a backup. Everything is checked against its checksum before this returns."""
    with _opened(path) as archive:
        manifest = _manifest(archive, path)
        archive.extractall(into, [DATABASE, *(f"{DRAFT}/{name}" for name in manifest.files)])
    return manifest


@contextmanager
def _opened(path: Path) -> Iterator[ZipFile]:
    try:
        if path.is_fifo():
            raise InvalidFile(f"{path} is a pipe. Save the backup as a file, and name that.")
        file = path.open("rb")
    except OSError as error:
        raise InvalidFile(f"Cannot read {path}: {error.strerror}.") from None
    with file:
        start = file.read(len(_ZIP_MARK))
        if not _ZIP_MARK.startswith(start):
            raise _not_a_backup(path)
        try:
            with ZipFile(file) as archive:
                yield archive
        except (*_DAMAGE, OSError) as error:
            if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
                raise
            cause = "damaged or cut off" if start else "empty"
            raise InvalidFile(f"{path} is {cause}. Use another copy of the backup.") from error


def _manifest(archive: ZipFile, path: Path) -> Manifest:
    if {_MANIFEST, DATABASE}.isdisjoint(archive.namelist()):
        raise _not_a_backup(path)
    with archive.open(_MANIFEST) as member:
        fields = json.loads(member.read(_MANIFEST_BYTES))
    # A later format may have other fields, so its number is looked at first.
    if not isinstance(fields, dict) or fields["format"] == FORMAT:
        manifest = Manifest.model_validate(fields)
        if manifest.database_schema in known_schemas():
            return manifest
    raise InvalidFile(
        f"{path} was made by a newer Deskhand ({fields.get('release')}). "
        "Upgrade Deskhand to restore it."
    )


def _not_a_backup(path: Path) -> InvalidFile:
    return InvalidFile(f"{path} is not a Deskhand backup. Name a file from 'deskhand backup'.")
