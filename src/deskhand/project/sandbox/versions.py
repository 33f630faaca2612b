"""The files that a sandbox runs. It keeps its own copy of each version that it has seen."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256

from deskhand.config.definition import Definition
from deskhand.config.models import ModelSetting
from deskhand.errors import SandboxGone
from deskhand.project import validation
from deskhand.publications.publications import watch
from deskhand.records import Store


@dataclass(frozen=True)
class Version:
    files: Mapping[str, bytes]
    """It has all but `files/`, which is read from where it is now."""
    definition: Definition

    @cached_property
    def packed(self) -> bytes:
        texts = {path: content.decode("latin-1") for path, content in self.files.items()}
        return json.dumps(texts, sort_keys=True).encode()

    @cached_property
    def id(self) -> str:
        return sha256(self.packed).hexdigest()


async def follow(store: Store, version: Version) -> None:
    """Put a version's `data:` rules and record triggers in force in a sandbox."""
    async with store.locked() as ledger:
        if ledger.outbox.watcher == version.id:
            return
        await ledger.transaction.execute(
            "INSERT INTO file_contents VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
            *(store.project, version.id, version.packed),
        )
        await ledger.transaction.execute(
            "UPDATE record_ledgers SET settings = ? WHERE project = ?",
            *(version.definition.settings.data.to_json(), store.project),
        )
        await watch(ledger, version.id, version.definition)


async def load(store: Store, id: str) -> Definition:
    """Return an earlier version, for a run that began on it."""
    sql = "SELECT content FROM file_contents WHERE project = ? AND hash = ?"
    for (packed,) in await store.database.scan(sql, store.project, id):
        texts = json.loads(bytes(packed))
        return validation.load({path: text.encode("latin-1") for path, text in texts.items()})
    raise SandboxGone


def with_model(definition: Definition, model: ModelSetting | None) -> Definition:
    if model is None:
        return definition
    agents = definition.agents.items()
    changed = {name: agent.model_copy(update={"model": model}) for name, agent in agents}
    return replace(definition, agents=changed)
