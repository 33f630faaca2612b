"""Changes to the draft's files, as the console makes them. An invalid one is never written."""

import json
import os
import shutil
from hashlib import sha256
from pathlib import Path
from typing import Any

from deskhand.config.data import DataSettings
from deskhand.config.definition import Definition
from deskhand.config.folder import SETTINGS_FILE
from deskhand.config.names import parse_name
from deskhand.config.rewriting import Changes, rewritten
from deskhand.config.units import format_duration, parse_lifetime
from deskhand.errors import DeskhandError, InvalidArguments, VersionConflict
from deskhand.project import validation
from deskhand.project.versions import Versions
from deskhand.records import Store, upkeep

_NEW_AGENT = "instructions: |\n  You answer the customers of {project}, briefly and politely.\n"


class Editor:
    def __init__(self, folder: Path, versions: Versions, store: Store) -> None:
        self._folder = folder
        self._versions = versions
        self._store = store

    @property
    def has_folder(self) -> bool:
        """Say whether the project has a folder. A replica has none."""
        return self._versions.has_draft

    def definition(self) -> Definition:
        """Return the draft as it is on the disk now."""
        return self._versions.reread_draft().definition

    def agent_version(self, agent: str) -> str:
        """Return a version that changes whenever the agent's file does."""
        return sha256(self._agent_file(agent)[1]).hexdigest()

    def with_changes(self, agent: str, changes: Changes) -> Definition:
        """Return the draft as it would be with these changes. Nothing is written."""
        file, content = self._agent_file(agent)
        return self._checked(file, rewritten(file, content, changes))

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
        definition = self.definition()
        try:
            name = parse_name(name)
        except ValueError as error:
            raise InvalidArguments(str(error)) from None
        if name.startswith("__"):
            raise InvalidArguments("A file whose name starts with __ is not read. Choose another.")
        # Some disks do not tell the cases apart.
        if name.casefold() in map(str.casefold, definition.agents):
            raise InvalidArguments(f"There is an agent {name!r} already. Choose another name.")
        content = _NEW_AGENT.format(project=definition.settings.name)
        self._write(f"agents/{name}.yaml", content.encode())
        return name

    async def change_data(self, *, saving: bool, default_ttl: str) -> None:
        """Put data settings in force, and into the folder so that a publication keeps them."""
        try:
            lifetime = format_duration(parse_lifetime(default_ttl))
        except ValueError as error:
            raise InvalidArguments(str(error)) from None
        wanted: dict[str, Any] = {"saving": saving, "default_ttl": lifetime}
        in_force = json.loads((await self._store.settings()).to_json())
        await upkeep.configure(self._store, DataSettings.model_validate(in_force | wanted))
        try:
            if self.has_folder:
                self._write_data(wanted)
        except DeskhandError as error:
            raise InvalidArguments(
                f"The settings are in force, but not in {SETTINGS_FILE}, so the next publication "
                f"would undo them. {error.message}"
            ) from None

    def _write_data(self, wanted: dict[str, Any]) -> None:
        draft = self._versions.reread_draft()
        written = draft.definition.settings.data.model_dump()
        changes: Changes = {
            ("data", key): new for key, new in wanted.items() if written[key] != new
        }
        if changes:
            self._write(
                SETTINGS_FILE, rewritten(SETTINGS_FILE, draft.files[SETTINGS_FILE], changes)
            )

    def _agent_file(self, agent: str) -> tuple[str, bytes]:
        draft = self._versions.reread_draft()
        draft.definition.agent(agent)
        file = draft.definition.documents[f"agents/{agent}"].file
        return file, draft.files[file]

    def _checked(self, file: str, content: bytes) -> Definition:
        return validation.load(self._versions.reread_draft().files | {file: content})

    def _write(self, file: str, content: bytes) -> None:
        """Write through a second file, so that a crash or a full disk leaves the first whole."""
        self._checked(file, content)
        path = (self._folder / file).resolve()
        spare = path.with_name(f".{path.name}.new")
        try:
            path.parent.mkdir(exist_ok=True)
            with spare.open("wb") as out:
                out.write(content)
                out.flush()
                os.fsync(out.fileno())
            if path.exists():
                shutil.copymode(path, spare)
            spare.replace(path)
        except OSError as error:
            raise InvalidArguments(f"Cannot write {file}: {error.strerror}.") from None
