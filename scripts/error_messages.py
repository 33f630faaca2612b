"""Find the messages that the catalogues must list, as `deskhand.i18n.messages` matches them."""

import ast
import re
from collections.abc import Iterator

from babel.messages import Message

from deskhand.i18n.catalogs import PLACEHOLDER
from deskhand.i18n.messages import CODE_CONTEXT, MESSAGE_CONTEXT

# A manager can meet the errors of these modules, so each of their messages must be translated.
COVERED = (
    *("ids.py", "accounts/", "records/", "transfer/", "conversations/", "server/console/"),
    *("processes/run.py", "processes/runs.py", "processes/run_table.py", "processes/nodes/"),
    *("config/definition.py", "config/names.py", "config/units.py", "server/turns.py"),
)
# These speak to customers and to the log.
EXEMPT = ("conversations/budget.py", "conversations/dispatcher.py", "conversations/inbox.py")
_FOR_THE_MODEL = re.compile("Tell the customer|This is not done yet")
_SENTENCE = re.compile(r"""[A-Z{'].*[a-z}] [a-z].*(\.|\. \{\w*\})""", re.DOTALL)
# What is given to these is marked already, is logged, or tells of a bug.
_NOT_FOR_READERS = {
    *("_", "N_", "ngettext", "pgettext", "debug", "info", "warning", "error", "exception"),
    *("RuntimeError", "TypeError", "Field"),
}


def shape(text: str) -> str:
    """Return a message without its placeholders' names, which the catalogues are free to choose."""
    return PLACEHOLDER.sub("{}", text)


def _placeholder(value: ast.expr) -> str:
    names = re.findall(r"[A-Za-z]\w*", ast.unparse(value).partition("(")[0]) or ["value"]
    return "{advice}" if names[-1] == "suggestion" else f"{{{names[-1].lower()}}}"


def _texts(node: ast.AST) -> Iterator[tuple[int, str]]:
    """Yield each string and f-string, but for docstrings."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.lineno, node.value
    elif isinstance(node, ast.JoinedStr):
        parts = (
            _placeholder(part.value) if isinstance(part, ast.FormattedValue) else part.value
            for part in node.values
        )
        yield node.lineno, "".join(parts)
    elif not (
        (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
        or (isinstance(node, ast.Call) and _name(node.func) in _NOT_FOR_READERS)
    ):
        for child in ast.iter_child_nodes(node):
            yield from _texts(child)


def _name(called: ast.expr) -> str:
    return getattr(called, "id", None) or getattr(called, "attr", "")


def messages_in(file: str, tree: ast.Module) -> Iterator[tuple[Message, bool]]:
    """Yield each text of a module that a catalogue may list, and whether it must."""
    covered = file.startswith(COVERED) and file not in EXEMPT
    for line, text in _texts(tree):
        required = covered and _SENTENCE.fullmatch(text) and not _FOR_THE_MODEL.search(text)
        yield Message(text, "", [(file, line)], context=MESSAGE_CONTEXT), bool(required)
    for node in ast.walk(tree) if file.startswith("errors/") else ():
        match node:
            case ast.Assign(targets=[ast.Name("code")], value=ast.Constant(code)):
                yield Message(code, "", [(file, node.lineno)], context=CODE_CONTEXT), True
