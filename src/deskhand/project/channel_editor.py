"""Setting up a channel. Its settings go into the draft, and its secrets into `.env`."""

import copy
import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from deskhand import limits
from deskhand.channels import Channel
from deskhand.channels.fields import SettingField, fields_of
from deskhand.config.definition import Definition
from deskhand.config.env_file import with_variables
from deskhand.config.environment import VARIABLE, Environment
from deskhand.config.files import read_text
from deskhand.config.rewriting import differences
from deskhand.errors import InvalidArguments
from deskhand.project.editor import Editor, replace_file
from deskhand.project.scaffold import ignore_in_git


@dataclass(frozen=True)
class Secret:
    """This says where a secret is kept and whether it is set. It never holds the secret."""

    variable: str
    state: Literal["unused", "unset", "set", "written_out"]
    is_from_process: bool
    """The server's own environment has the variable, so `.env` cannot change it."""


def written_section(definition: Definition, channel: str) -> dict[str, Any] | None:
    """Return a channel's section as its file has it, or None if it is not set up."""
    section: dict[str, Any] | None = definition.documents["deskhand"].at("channels", channel)
    return section


def written_value(definition: Definition, channel: str, field: SettingField) -> Any:
    return definition.documents["deskhand"].at("channels", channel, *field.place)


class ChannelEditor:
    def __init__(self, folder: Path, editor: Editor, environment: Environment) -> None:
        self._folder = folder
        self._editor = editor
        self._environment = environment

    def secret(self, definition: Definition, channel: str, field: SettingField) -> Secret:
        written, environment = written_value(definition, channel, field), self._environment
        if named := VARIABLE.fullmatch(str(written).strip()):
            state: Any = "set" if environment.get(named[1]) else "unset"
            return Secret(named[1], state, environment.is_from_process(named[1]))
        state = "unused" if written is None else "written_out" if written != "" else "unset"
        return Secret(self._free_variable(definition, channel, field), state, False)

    def _free_variable(self, definition: Definition, channel: str, field: SettingField) -> str:
        """Return a name that nothing else has, so that saving replaces no other secret."""
        texts = (text for each in definition.documents.values() for _, text in each.texts())
        taken = {name for text in texts for name in VARIABLE.findall(text)}
        usual = "_".join((channel, *field.place)).upper()
        return next(
            name
            for name in (usual if n == 1 else f"{usual}_{n}" for n in itertools.count(1))
            if name not in taken
            and not (self._environment.get(name) or self._environment.is_from_process(name))
        )

    def change(self, channel: Channel[Any], changes: Mapping[str, Any]) -> list[str]:
        """Change settings by their fields' names, and return the variables that were set.

        None takes a setting away. A secret is given as itself, or as the `${NAME}` that holds it.
        """
        definition, fields = self._editor.definition(), list(fields_of(channel.settings_type))
        old = written_section(definition, channel.name) or {}
        new, with_secrets, variables = copy.deepcopy(old), copy.deepcopy(old), {}
        for field in (each for each in fields if each.name in changes):
            value = written = changes[field.name]
            if field.kind == "secret" and value and not VARIABLE.fullmatch(value):
                variable = _writable(self.secret(definition, channel.name, field), value)
                variables[variable], written = value, f"${{{variable}}}"
            _put(new, field.place, written)
            _put(with_secrets, field.place, value)
        # An inner section, such as a webhook, is removed by emptying a field that it needs.
        for field in (each for each in fields if each.required and each.place[1:]):
            if changes.get(field.name, "") is None:
                _put(new, field.place[:-1], None)
                _put(with_secrets, field.place[:-1], None)
        if new == old and not variables:
            return []
        _check(channel, with_secrets)
        env_text = with_variables(self._env_text(), variables) if variables else None
        if new != old:
            self._editor.change_settings(differences(old, new, "channels", channel.name))
        if env_text is not None:
            self._write_env(env_text)
        return list(variables)

    def _env_text(self) -> str:
        return read_text(self._folder, ".env") if (self._folder / ".env").is_file() else ""

    def _write_env(self, text: str) -> None:
        path = (self._folder / ".env").resolve()
        try:
            ignore_in_git(self._folder)
            replace_file(path, ".env", text.encode(), private=True)
        except InvalidArguments as error:
            raise InvalidArguments(
                f"The secrets were not saved, though the other settings were. {error.message}"
            ) from None


def _writable(secret: Secret, value: str) -> str:
    if secret.is_from_process:
        raise InvalidArguments(
            f"{secret.variable} is set in the server's environment, which goes over .env. "
            "Change it there, and restart the server."
        )
    if len(value) > limits.SECRET_CHARS or not value.isprintable():
        raise InvalidArguments(
            "A secret is too long, or holds a line break or an invisible character. Copy it again."
        )
    return secret.variable


def _put(section: dict[str, Any], place: tuple[str, ...], value: Any) -> None:
    key = place[0]
    if place[1:]:
        _put(inner := section.get(key) or {}, place[1:], value)
        value = inner or None
    if value is None:
        section.pop(key, None)
    else:
        section[key] = value


def _check(channel: Channel[Any], section: dict[str, Any]) -> None:
    """Judge the secrets too, which a check of the file cannot see. No message repeats one."""
    try:
        channel.settings_type.model_validate(section)
    except ValidationError as error:
        mistake = error.errors()[0]
        place = ".".join(part for part in mistake["loc"] if isinstance(part, str))
        if mistake["type"] == "missing":
            raise InvalidArguments(f"The setting {place} is empty. Fill it in.") from None
        cause = mistake.get("ctx", {}).get("error") or f"{mistake['msg']}."
        raise InvalidArguments(f"{place}: {cause}") from None
