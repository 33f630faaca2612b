"""Write runs of styled text as inline markdown, in which the page's own text stays text."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\xad\u200b\u2060\ufeff]")
_SYNTAX = re.compile(
    r"[*`~]|\\(?![^\W_])|_(?:(?<![^\W_]_)|(?![^\W_]))|\](?=[(:]|$)|<(?![\s\d])|&(?=#?\w+;)"
)
_MAY_NEED_ESCAPE = re.compile(rf"[*`~\\_\[\]<&{_INVISIBLE.pattern[1:-1]}]")
_SYNTAX_IN_LABEL = re.compile(rf"[\[\]]|{_SYNTAX.pattern}")
_BLOCK_SYNTAX = re.compile(
    r"^(?:\d{1,9}(?=[.)](?:\s|$))|(?=#{1,6}(?:\s|$)|>|[-+](?:\s|$)|[-=|:][-=|: ]*$))", re.MULTILINE
)

ITALIC, BOLD = 1, 2


class Style(NamedTuple):
    """The fields go from the outermost mark to the innermost, as the marks are written."""

    struck: bool = False
    link: str = ""
    emphasis: int = 0  # ITALIC, BOLD or both, which is also the number of asterisks
    script: str = ""
    code: bool = False
    is_markdown: bool = False


PLAIN = Style()
TextRun = tuple[str, Style]


def write_inline(runs: Sequence[TextRun]) -> str:
    """Return one line of markdown for each line of the runs."""
    lines = [" ".join(line.split()) for line in _write(runs, 0).split("\n")]
    return "\n".join(filter(None, lines))


def as_paragraph(text: str) -> str:
    """Keep lines from reading as headings, lists or rules, and keep their breaks."""
    if text[0].isalpha() and "\n" not in text:
        return text
    return _BLOCK_SYNTAX.sub(r"\g<0>\\", text).replace("\n", "  \n")


def escape(text: str, *, in_label: bool = False) -> str:
    if not _MAY_NEED_ESCAPE.search(text):
        return text
    syntax = _SYNTAX_IN_LABEL if in_label else _SYNTAX
    return syntax.sub(lambda found: "\\" + found[0], _INVISIBLE.sub("", text))


def backticks_around(code: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", code))])


def _write(runs: Sequence[TextRun], level: int) -> str:
    if len(runs) == 1 and runs[0][1] is PLAIN:
        return escape(runs[0][0])
    styles = {style for _, style in runs}
    in_use = (n for n in range(level, len(PLAIN)) for style in styles if style[n])
    level = next(in_use, len(PLAIN)) if styles != {PLAIN} else len(PLAIN)
    if level == len(PLAIN):
        return escape("".join([text for text, _ in runs]), in_label=bool(runs[0][1].link))
    name = Style._fields[level]
    groups = [(value, list(group)) for value, group in groupby(runs, lambda run: run[1][level])]
    if name in ("code", "is_markdown"):
        return "".join(
            _literal("".join(text for text, _ in group), name) if on else _write(group, level + 1)
            for on, group in groups
        )
    parts = [_write(group, level + 1) for _, group in groups]
    for index, (value, _) in enumerate(groups):
        if value and parts[index].strip():
            _mark(parts, index, name, str(value))
    return "".join(parts)


def _literal(text: str, name: str) -> str:
    before, code, after = _split_spaces(text.replace("\n", " "))
    if name != "code" or not code:
        return text
    ticks = backticks_around(code, 1)
    padding = " " if "`" in code else ""
    return f"{before}{ticks}{padding}{code}{padding}{ticks}{after}"


def _mark(parts: list[str], index: int, name: str, value: str) -> None:
    """Put the marks of one style around a part, minding what stands on either side of it."""
    before, text, after = _split_spaces(parts[index])
    left = before[-1:] or (parts[index - 1][-1:] if index else "")
    right = after[:1] or (parts[index + 1][:1] if index + 1 < len(parts) else "")
    if name == "link":
        if left == "!":
            parts[index - 1] = parts[index - 1][:-1] + "\\!"
        text = "[{}]({})".format(text.replace("\n", " "), value)
    elif name == "script":
        text = f"<{value}>{text}</{value}>"
    elif name == "struck":
        # An old price must neither lose its mark nor run into the new one.
        before, after = before or " " * bool(left.strip()), after or " " * (right not in ".,;:)")
        text = f"~~{text}~~"
    elif _can_flank(text[0], left) and _can_flank(text[-1], right):
        text = "*" * int(value) + text + "*" * int(value)
    parts[index] = before + text + after


def _can_flank(inside: str, outside: str) -> bool:
    """Markdown shows the asterisks themselves between punctuation inside and a letter outside."""
    return outside != "*" and (_is_word(inside) or not _is_word(outside))


def _is_word(character: str) -> bool:
    return bool(character) and unicodedata.category(character)[0] not in "PSZC"


def _split_spaces(text: str) -> tuple[str, str, str]:
    core = text.strip()
    start = len(text) - len(text.lstrip())
    return text[:start], core, text[start + len(core) :]
