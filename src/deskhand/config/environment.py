"""Settings and secrets that come from the environment, or from the project's `.env`."""

import io
import os
import re
from collections.abc import Mapping
from pathlib import Path

from deskhand.config.files import read_text
from deskhand.errors import InvalidProject

VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD")
_SHORTEST_SECRET = 6


class Environment:
    def __init__(self, variables: Mapping[str, str]) -> None:
        self.variables = variables
        self._used: set[str] = set()

    @classmethod
    def of_folder(cls, folder: Path, overrides: Mapping[str, str] | None = None) -> "Environment":
        """The process's variables, over those of the folder's `.env`."""
        from_file: dict[str, str] = {}
        if (folder / ".env").is_file():
            from dotenv import dotenv_values

            values = dotenv_values(stream=io.StringIO(read_text(folder, ".env")), interpolate=False)
            from_file = {name: value for name, value in values.items() if value is not None}
        return cls({**from_file, **os.environ, **(overrides or {})})

    def get(self, name: str, default: str = "") -> str:
        """A variable that is set to nothing counts as unset."""
        return self.variables.get(name, "").strip() or default

    def fill(self, setting: str) -> str:
        """Replace each `${VAR}`. Call this at the moment of use, and never store the result."""
        for name in VARIABLE.findall(setting):
            if name not in self.variables:
                raise InvalidProject(
                    f"A setting uses ${{{name}}}, which is not set. "
                    "Set it in the environment or in the project's .env file."
                )
            self._used.add(name)
        return self.fill_known(setting)

    def fill_known(self, prose: str) -> str:
        """As `fill`, for prose: what is not a set variable stays as it was written."""
        return VARIABLE.sub(lambda match: self.variables.get(match[1], match[0]), prose)

    @property
    def datastore_on(self) -> bool:
        switch = self.get("DESKHAND_DATASTORE", "on").lower()
        if switch not in ("on", "true", "1", "off", "false", "0"):
            raise InvalidProject(f"DESKHAND_DATASTORE is {switch!r}. Set it to on or off.")
        return switch in ("on", "true", "1")

    def without_secrets(self, text: str) -> str:
        """For what another service said: some echo the key that they were sent."""
        for name, value in self.variables.items():
            if len(value) >= _SHORTEST_SECRET and (name in self._used or _SECRET_NAME.search(name)):
                text = text.replace(value, f"${{{name}}}")
        return text
