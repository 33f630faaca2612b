"""Check the catalogues against the source. `python -m scripts.translations` lists what is wrong.

It prints the missing texts as entries to paste into a `.po` file, and then any other fault.
"""

import ast
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import jinja2
from babel.messages import Catalog, Message, pofile
from jinja2.ext import extract_from_ast

from deskhand.i18n.catalogs import LANGUAGES, PLACEHOLDER
from deskhand.i18n.messages import DETAIL_CONTEXT, MESSAGE_CONTEXT
from deskhand.i18n.scripts import marked_in_script
from scripts.error_messages import messages_in, shape

SOURCE = Path(__file__).parent.parent / "src/deskhand"
# Each marker's leading arguments are this many texts.
MARKERS = {"_": 1, "N_": 1, "gettext": 1, "ngettext": 2, "pgettext": 2}
TAG = re.compile(r"</?\w+[^<>]*>")

Marked = Iterator[tuple[int, str, tuple[object, ...]]]


def _in_python(source: str) -> Marked:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            texts = (each.value if isinstance(each, ast.Constant) else None for each in node.args)
            yield node.lineno, node.func.id, tuple(texts)


def _in_template(source: str) -> Marked:
    tree = jinja2.Environment(extensions=["jinja2.ext.i18n"]).parse(source)
    for line, marker, texts in extract_from_ast(tree, tuple(MARKERS)):
        yield line, marker, texts if isinstance(texts, tuple) else (texts,)


def _in_script(source: str) -> Marked:
    for line, text in marked_in_script(source.encode()):
        yield (line, "_", (text,)) if isinstance(text, str) else (line, "ngettext", text)


READERS = {".py": _in_python, ".html": _in_template, ".js": _in_script}


def marked(root: Path) -> list[Message]:
    """Return every text that the source marks for translation."""
    found = []
    for path in sorted(path for path in root.rglob("*") if path.suffix in READERS):
        for line, marker, arguments in READERS[path.suffix](path.read_text("utf-8")):
            texts = arguments[: MARKERS.get(marker, 0)]
            if texts and all(isinstance(text, str) for text in texts):
                context, text = (texts[0], texts[1:]) if marker == "pgettext" else (None, texts)
                where = [(path.relative_to(root).as_posix(), line)]
                found.append(Message(text if text[1:] else text[0], "", where, context=context))
    return found


def unmarked(root: Path) -> Iterator[tuple[Message, bool]]:
    """Yield each text that may be an error's message, and whether it must be translated."""
    for path in sorted(root.rglob("*.py")):
        yield from messages_in(path.relative_to(root).as_posix(), ast.parse(path.read_bytes()))


def _entries(root: Path, language: str) -> Iterator[tuple[str, Message]]:
    """Read each entry by itself, since Babel would merge two that share a text."""
    for path in sorted((root / "i18n/locales" / language).glob("*.po")):
        for entry in path.read_text("utf-8").split("\n\n"):
            catalog = pofile.read_po(entry.splitlines(), language, abort_invalid=True)
            yield from ((f"{language}/{path.name}", each) for each in catalog if each.id)


def _key(message: Message) -> tuple[object, ...]:
    if message.context == MESSAGE_CONTEXT:
        return message.context, shape(message.id)
    return (message.context, *_forms(message.id))


def _forms(text: object) -> tuple[str, ...]:
    return tuple(text) if isinstance(text, tuple | list) else (str(text or ""),)


def _mistakes(message: Message, language: str) -> Iterator[str]:
    english, forms = _forms(message.id)[-1], _forms(message.string)
    needed = Catalog(language).num_plurals if message.pluralizable else 1
    if message.fuzzy or len(forms) != needed or not all(form.strip() for form in forms):
        yield f"needs {needed} finished form(s)"
        return
    if message.context == MESSAGE_CONTEXT and len(names := PLACEHOLDER.findall(english)) > len(
        set(names)
    ):
        yield "needs another name for each placeholder"
    for form in forms:
        if set(PLACEHOLDER.findall(form)) != set(PLACEHOLDER.findall(english)):
            yield "has other placeholders than the English"
        # A template prints a translation as HTML, perhaps inside an attribute.
        if Counter(TAG.findall(form)) != Counter(TAG.findall(english)):
            yield "has other tags than the English"
        if '"' in form and '"' not in english:
            yield "has a straight double quote; use the language's own quotation marks"


def missing(root: Path, used: list[Message], language: str) -> Catalog:
    translated = {_key(message) for _, message in _entries(root, language)}
    absent = Catalog(language)
    for message in used:
        if _key(message) not in translated:
            absent.add(message.id, locations=message.locations, context=message.context)
    return absent


def faults(root: Path, used: list[Message], language: str) -> Iterator[str]:
    """Yield what is wrong with the entries that a language has."""
    wanted, first = set(map(_key, used)), {}
    for part, message in _entries(root, language):
        found = list(dict.fromkeys(_mistakes(message, language)))
        # The source does not hold the details, so tests provoke them instead.
        if _key(message) not in wanted and message.context != DETAIL_CONTEXT:
            found.append("is no longer used")
        # A plural is filed under its singular, so those two collide as well.
        other_part, other = first.setdefault(_key(message)[:2], (part, message))
        if _forms(other.string) != _forms(message.string) or _key(other) != _key(message):
            found.append(f"is translated another way in {other_part}: {other.string!r}")
        yield from (f"{part}: {message.id!r} {fault}" for fault in found)


def report(root: Path = SOURCE) -> str:
    """Return the missing entries and the faults of every language, or nothing if all is well."""
    messages, lines = list(unmarked(root)), []
    used = marked(root) + [message for message, required in messages if required]
    allowed = used + [message for message, _ in messages]
    for language in LANGUAGES[1:]:
        if absent := missing(root, used, language):
            lines.append(f"# Missing from {language}:\n\n")
            lines += pofile.generate_po(absent, omit_header=True, width=0, include_lineno=False)
        lines += (f"# {fault}\n" for fault in faults(root, allowed, language))
    return "".join(lines)


if __name__ == "__main__":
    print(wrong := report(), end="")
    sys.exit(bool(wrong))
