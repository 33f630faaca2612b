"""Settings and secrets that come from the environment, or from the project's `.env`."""

import io
import logging
import os
import re
import time
from collections.abc import Collection, Mapping
from pathlib import Path

from deskhand.config.files import read_text
from deskhand.errors import InvalidProject

log = logging.getLogger(__name__)

VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD")
_SHORTEST_SECRET = 6
_CLOCK_TICK_SECONDS = 2
# The database is opened once, and all that names it must go on naming that one.
_FIXED_AT_START = ("DESKHAND_DATABASE_URL", "DESKHAND_DATASTORE")


def _stamp(file: Path) -> tuple[float, int]:
    """Return the time at which a file last changed and its inode, or zeros if there is none."""
    try:
        status = file.stat()
    except OSError:
        return 0, 0
    return max(status.st_mtime, status.st_ctime), status.st_ino


class Environment:
    def __init__(self, variables: Mapping[str, str], folder: Path | None = None) -> None:
        """The variables go over those of the folder's `.env`, which is followed as it changes."""
        self._given = self._variables = variables
        self._file = folder / ".env" if folder else None
        self._stamp: tuple[float, int] | None = None
        self._text = ""
        self._revision = 0
        self._complaint = ""
        self._used: set[str] = set()
        self._replaced: set[tuple[str, str]] = set()
        self._read_file(keeping=())

    @classmethod
    def of_folder(cls, folder: Path, overrides: Mapping[str, str] | None = None) -> "Environment":
        """Return the process's variables, over those of the folder's `.env`."""
        return cls({**os.environ, **(overrides or {})}, folder.absolute())

    @property
    def variables(self) -> Mapping[str, str]:
        self._follow_file()
        return self._variables

    @property
    def revision(self) -> int:
        """Return a number that changes whenever a variable does."""
        self._follow_file()
        return self._revision

    def _follow_file(self) -> None:
        try:
            self._read_file(keeping=_FIXED_AT_START)
            self._complaint = ""
        except InvalidProject as error:
            if error.message != self._complaint:
                log.warning("%s Its earlier values stay in use.", error.message)
            self._complaint = error.message

    def _read_file(self, keeping: Collection[str]) -> None:
        if self._file is None or (stamp := _stamp(self._file)) == self._stamp:
            return
        text = read_text(self._file.parent, ".env") if self._file.is_file() else ""
        if text != self._text:
            self._parse(text, keeping)
        # Two edits within one tick of the file system's clock would have the same stamp.
        self._stamp = stamp if time.time() - stamp[0] > _CLOCK_TICK_SECONDS else None

    def _parse(self, text: str, keeping: Collection[str]) -> None:
        from dotenv import dotenv_values

        values = dotenv_values(stream=io.StringIO(text), interpolate=False)
        values |= {name: self._variables.get(name) for name in keeping}
        from_file = {name: value for name, value in values.items() if value is not None}
        variables = {**from_file, **self._given}
        if variables != self._variables:
            self._replaced |= self._variables.items() - variables.items()
            self._variables, self._revision = variables, self._revision + 1
        self._text = text

    def get(self, name: str, default: str = "") -> str:
        """A variable that is set to nothing counts as unset."""
        return self.variables.get(name, "").strip() or default

    def is_from_process(self, name: str) -> bool:
        """Say whether a variable was given at the start, so that `.env` cannot change it."""
        return name in self._given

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
        """Fill prose, in which what is not a set variable stays as it was written."""
        return VARIABLE.sub(lambda match: self.variables.get(match[1], match[0]), prose)

    @property
    def datastore_on(self) -> bool:
        return self.is_on("DESKHAND_DATASTORE")

    def is_on(self, name: str) -> bool:
        """Read a switch that is on unless it is set."""
        switch = self.get(name, "on").lower()
        if switch not in ("on", "true", "1", "off", "false", "0"):
            raise InvalidProject(f"{name} is {switch!r}. Set it to on or off.")
        return switch in ("on", "true", "1")

    def without_secrets(self, text: str) -> str:
        """Mask what a service said, since some echo the key, or the earlier key, that they got."""
        known = [*self.variables.items(), *self._replaced]
        # The longest go first, since a new key may begin with the old one.
        for name, value in sorted(known, key=lambda pair: -len(pair[1])):
            if len(value) >= _SHORTEST_SECRET and (name in self._used or _SECRET_NAME.search(name)):
                text = text.replace(value, f"${{{name}}}")
        return text
