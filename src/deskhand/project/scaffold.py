"""The files that `deskhand init` writes."""

import json
import re
from pathlib import Path

from deskhand import limits
from deskhand.config.folder import SETTINGS_FILE
from deskhand.errors import InvalidArguments
from deskhand.project.file_schemas import schema_comment, schema_files, vscode_settings

_SETTINGS = """\
# The name identifies this project's stored data.
name: {name}

# Agents are told the date and time in this zone. The locale is the business's language.
timezone: UTC
locale: en

# auto takes DESKHAND_MODEL, else a provider whose key is set, else the embedded model.
model: auto

# Older publications are removed, unless they are live or a run needs them.
publications: {{keep: 50}}

data:
  # A record is gone this long after it was saved, unless its collection says otherwise.
  default_ttl: 30d
  collections:
    orders: {{ttl: 365d}}
    leads: {{ttl: 365d}}

conversations:
  # A conversation is removed once nobody has written in it for this long.
  keep: 365d
"""

_AGENT = """\
instructions: |
  You answer the customers of a small shop, briefly and politely.

  "orders" holds one record for each order, keyed by its number, such as 1001.
  Read the order before you answer about it. If it is missing, ask the customer
  to check the number.

  When a customer wants a call back, save a record in "leads", keyed by their
  phone number: {"name": "...", "phone": "..."}.

data:
  read: [orders]
  write: [leads]
  # Each customer sees only their own records in these.
  own_only: [orders, leads]

tools: [browse_url]
"""

_SCENARIO = """\
description: The agent reads an order before it answers about it.
# `deskhand test` plays this. Without the next line, so does each publication.
gate: false
agent: support
customer: anna
# A scenario sees these records, and none of the live ones.
records:
  orders: {"1001": {value: {status: shipped}, customer: anna}}
steps:
  - say: Where is my order 1001?
    calls: [{tool: datastore_get, args: {collection: orders, key: "1001"}}]
    reply: {has: [shipped]}
then:
  # Nothing was written.
  only: true
"""

_IGNORED = [".deskhand/", ".env"]


def create(folder: Path) -> list[str]:
    """Start a project, replacing no file. Says which files it wrote."""
    if (folder / SETTINGS_FILE).exists():
        raise InvalidArguments(f"{folder} is a project already. Nothing was changed.")
    name = re.sub(r"[^\w-]+", "-", folder.resolve().name).strip("-")[: limits.NAME_CHARS]
    plain = re.fullmatch(r"[^\W\d][\w-]*", name) and name.lower() not in ("true", "false", "null")
    files = {
        "agents/support.yaml": _AGENT,
        "scenarios/where-is-my-order.yaml": _SCENARIO,
        SETTINGS_FILE: _SETTINGS.format(name=name if plain else json.dumps(name or "project")),
    }
    files = {path: schema_comment(path) + text for path, text in files.items()}
    files |= schema_files() | {".vscode/settings.json": vscode_settings()}
    written = [path for path in files if not (folder / path).exists()]
    try:
        for path in written:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(files[path], "utf-8")
    except OSError as error:
        raise InvalidArguments(f"Cannot write to {folder}: {error.strerror}.") from None
    ignore_in_git(folder)
    return sorted(written)


def ignore_in_git(folder: Path) -> None:
    """Keep the secrets and the database out of commits."""
    path = folder / ".gitignore"
    try:
        present = path.read_text("utf-8", errors="replace") if path.exists() else ""
        if missing := [line for line in _IGNORED if line not in present.splitlines()]:
            with path.open("a", encoding="utf-8") as file:
                file.write("\n" * (present[-1:] not in ("", "\n")) + "\n".join(missing) + "\n")
    except OSError as error:
        raise InvalidArguments(f"Cannot write to {folder}: {error.strerror}.") from None
