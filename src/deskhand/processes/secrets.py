"""The `${VAR}` in a node, which must reach the outside and stay out of the journal."""

import re
import secrets
from collections.abc import Mapping
from typing import Any

from deskhand.config.environment import VARIABLE, Environment
from deskhand.processes.templates import each_text


class Secrets:
    """Fills the `${VAR}` that an author wrote, and none that came in with the data.

    Each is swapped for a mark that cannot be guessed before rendering, and for its value after.
    """

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._stem = secrets.token_hex(12)
        self._written: dict[str, str] = {}

    def marked(self, written: Any) -> Any:
        def mark(variable: re.Match[str]) -> str:
            self._written[made := f"{self._stem}x{len(self._written)}x"] = variable[0]
            return made

        return each_text(written, lambda text: VARIABLE.sub(mark, text))

    def filled(self, rendered: Any) -> Any:
        fill = self._environment.fill
        return _replaced(rendered, {mark: fill(name) for mark, name in self._written.items()})

    def shown(self, rendered: Any) -> Any:
        """Return the value as it goes into the journal."""
        return _replaced(rendered, self._written)

    def hidden_in(self, answer: Any) -> Any:
        """Hide the secrets that a service echoes. Addresses stay, since links need them."""
        values = {self._environment.fill_known(name): name for name in self._written.values()}
        return _replaced(
            answer, {v: name for v, name in values.items() if len(v) >= 6 and "://" not in v}
        )


def _replaced(value: Any, replacements: Mapping[str, str]) -> Any:
    if not replacements:
        return value
    pattern = re.compile("|".join(map(re.escape, replacements)))
    return each_text(value, lambda text: pattern.sub(lambda m: replacements[m[0]], text))
