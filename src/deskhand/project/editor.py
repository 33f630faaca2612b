"""Changes to the draft's files, as the console makes them. An invalid one is never written."""

import contextlib
import json
import os
from collections.abc import Callable, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from deskhand.config.data import DataSettings
from deskhand.config.definition import Definition
from deskhand.config.folder import SETTINGS_FILE
from deskhand.config.rewriting import Changes, differences, rewritten
from deskhand.errors import (
    DeskhandError,
    InvalidArguments,
    InvalidProject,
    NotDefined,
    VersionConflict,
)
from deskhand.project import validation
from deskhand.project.draft_check import check, check_change
from deskhand.project.references import name_of
from deskhand.project.starters import free_path, starter
from deskhand.project.versions import Versions
from deskhand.records import Store, upkeep
from deskhand.records.names import collection_name

_DataChange = Callable[[dict[str, Any]], dict[str, Any]]


class Editor:
    def __init__(self, folder: Path, versions: Versions, store: Store) -> None:
        self._folder = folder
        self._versions = versions
        self._store = store

    @property
    def has_folder(self) -> bool:
        """Say whether the project has a folder. A replica has none."""
        return self._versions.has_draft

    @property
    def folder(self) -> Path | None:
        return self._folder if self.has_folder else None

    def definition(self) -> Definition:
        """Return the draft as it is on the disk now."""
        return self._versions.reread_draft().definition

    def agent_version(self, agent: str) -> str:
        """Return a version that changes whenever the agent's file does."""
        return sha256(self._agent_file(agent)[1]).hexdigest()

    def with_changes(self, agent: str, changes: Changes) -> Definition:
        """Return the draft as it would be with these changes. Nothing is written."""
        file, content = self._agent_file(agent)
        return validation.load(
            self._versions.read_folder() | {file: rewritten(file, content, changes)}
        )

    def change_agent(self, agent: str, changes: Changes, *, if_version: str) -> None:
        file, content = self._agent_file(agent)
        if if_version != self.agent_version(agent):
            raise VersionConflict(
                f"{file} has changed since you opened it, so nothing was saved. "
                "The form now holds your changes on top of that version. Check it, then save again."
            )
        if changes:
            self._write(file, rewritten(file, content, changes))

    def add_agent(self, name: str) -> str:
        files = self._versions.read_folder()
        file = free_path("agents", name, files)
        self._write(file, starter("agents", name, self._versions.draft.name, check(files)).encode())
        return name_of(file)

    def change_settings(self, changes: Changes) -> None:
        content = self._versions.reread_draft().files[SETTINGS_FILE]
        self._write(SETTINGS_FILE, rewritten(SETTINGS_FILE, content, changes))

    async def data_in_force(self) -> DataSettings:
        """Read past the cache, since an edit must start from what another process just saved."""
        self._store.forget_settings()
        return await self._store.settings()

    async def change_data(
        self,
        *,
        saving: bool | None = None,
        default_ttl: str | None = None,
        if_in_force: DataSettings | None = None,
    ) -> None:
        """Put data settings in force, and into the folder so that a publication keeps them.

        What is not given stays. With `if_in_force`, any other settings in force are a conflict.
        """
        given = {"saving": saving, "default_ttl": default_ttl}
        wanted = {name: new for name, new in given.items() if new is not None}
        await self._change_data(lambda data: data | wanted, if_in_force)

    async def change_rules(
        self, collection: str, rules: Mapping[str, Any], *, if_in_force: DataSettings | None = None
    ) -> None:
        """Change a collection's rules, spelled as in the file, in the way of `change_data`.

        None takes a rule away. `fields` changes only the fields that it names, in the same way.
        """
        collection = collection_name(collection)

        def change(data: dict[str, Any]) -> dict[str, Any]:
            collections = data.get("collections", {})
            old = collections.get(collection) or {}
            fields = _without_none(old.get("fields", {}) | dict(rules.get("fields") or {}))
            new = _without_none(old | dict(rules) | {"fields": fields or None})
            return data if new == old else data | {"collections": collections | {collection: new}}

        await self._change_data(change, if_in_force)

    async def _change_data(self, change: _DataChange, if_in_force: DataSettings | None) -> None:
        store = self._store
        try:
            async with store.locked() as ledger:
                if if_in_force is not None and if_in_force != ledger.settings:
                    raise VersionConflict(
                        "The settings changed just now, so nothing was saved. Save again."
                    )
                wanted = _checked_data(change(json.loads(ledger.settings.to_json())))
                await upkeep.save_settings(ledger, store.database, wanted)
        finally:
            store.note_new_settings()
        try:
            if self.has_folder:
                self._write_data(change)
        except DeskhandError as error:
            raise InvalidArguments(
                f"The settings are in force, but not in {SETTINGS_FILE}, so the next publication "
                f"would undo them. {error.message}"
            ) from None

    def _write_data(self, change: _DataChange) -> None:
        draft = self._versions.reread_draft()
        data = draft.definition.settings.data
        # With these, each collection gets a line, and a setting at its default is not spelled out.
        implied = {"collections": {}, "saving": data.saving}
        written = implied | data.model_dump(mode="json", by_alias=True, exclude_unset=True)
        if changes := differences(written, change(written), "data"):
            self.change_settings(changes)

    def _agent_file(self, agent: str) -> tuple[str, bytes]:
        files = self._versions.read_folder()
        for file in files:
            if file.startswith("agents/") and name_of(file) == agent:
                return file, files[file]
        raise NotDefined(f"There is no agent {agent!r}.")

    def _write(self, file: str, content: bytes) -> None:
        if refusals := check_change(self._versions.read_folder(), file, content)[1]:
            raise InvalidProject(refusals)
        replace_file((self._folder / file).resolve(), file, content)


def replace_file(path: Path, file: str, content: bytes, *, private: bool = False) -> None:
    """Write through a second file, so that a crash or a full disk leaves the first whole.

    A `private` file is at no moment open to other users. Its group keeps what it was given.
    """
    spare = path.with_name(f".{path.name}.new")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        spare.unlink(missing_ok=True)
        spare.touch(0o600 if private else 0o666)
        with spare.open("wb") as out:
            out.write(content)
            out.flush()
            os.fsync(out.fileno())
        if path.exists():
            spare.chmod(path.stat().st_mode & (0o770 if private else 0o7777))
        spare.replace(path)
    except OSError as error:
        with contextlib.suppress(OSError):
            spare.unlink()
        raise InvalidArguments(f"Cannot write {file}: {error.strerror}.") from None


def _without_none(section: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in section.items() if value is not None}


def _checked_data(data: dict[str, Any]) -> DataSettings:
    try:
        return DataSettings.model_validate(data)
    except ValidationError as error:
        mistake = error.errors()[0]
        own_words = mistake.get("ctx", {}).get("error")
        place = ".".join(map(str, mistake["loc"]))
        raise InvalidArguments(str(own_words or f"{place}: {mistake['msg']}.")) from None
