"""Makes a template read as a time whatever it compares with one.

MiniJinja orders values of different kinds by their kind, and has no hook for it. Left alone,
`input.at < now` would be true for any text at all.
"""

import re
from collections.abc import Iterator

IS_TIME = "__time"
"""The rewritten template needs a test of this name."""

_TAG = re.compile(r"\{%[-+]?\s*raw\b.*?endraw\s*[-+]?%\}|\{\{#.*?#\}\}|(\{[{%][-+]?)", re.DOTALL)
_TOKEN = re.compile(
    r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[-+]?%\}|[-+](?=\}\})|[<>=!]=|\.?\w+|.""", re.DOTALL
)
_COMPARES = {"<", ">", "<=", ">=", "==", "!="}
# These bind more loosely than a comparison does, so they end its operand.
_SEPARATES = {",", ":", "=", "and", "or", "not", "in", "if", "elif", "else", "recursive"}


def comparing_times(source: str) -> str:
    """Rewrite the comparisons of a valid template."""
    parts, position = [], 0
    while tag := _TAG.search(source, position):
        parts.append(source[position : tag.end()])
        position = tag.end()
        if tag[1]:
            text, position = _group(_TOKEN.finditer(source, position))
            parts.append(text)
    return "".join([*parts, source[position:]])


def _group(tokens: Iterator[re.Match[str]]) -> tuple[str, int]:
    """Rewrite up to the end of a bracket or a tag, and say where that is."""
    done, chain = "", [""]
    for match in tokens:
        token = match[0]
        trims = token in ("-", "+") and match.string.startswith("}}", match.end())
        if trims or token in (")", "]", "}") or token.endswith("%}"):
            return done + _comparison(chain) + token, match.end()
        if token in _SEPARATES:
            done, chain = done + _comparison(chain) + token, [""]
        elif token in _COMPARES:
            chain += [token, ""]
        else:
            chain[-1] += token + (_group(tokens)[0] if token in ("(", "[", "{") else "")
    raise ValueError("a bracket or a tag is not closed")


def _comparison(chain: list[str]) -> str:
    """The chain has operands and operators by turns."""
    if len(chain) == 1:
        return chain[0]
    of_times = " or ".join(f"({operand}) is {IS_TIME}" for operand in chain[::2])
    return "".join(
        part if part in _COMPARES else f" (({part}) | time if {of_times} else ({part})) "
        for part in chain
    )
