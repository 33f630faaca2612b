"""Writes Playwright's accessibility tree as short lines of text.

Headings and tables are written as in Markdown, so that the sampler keeps them. Only what can be
acted on has a ref, and wrappers that say nothing are left out.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import ada_url

SnapshotNode = dict[str, Any] | str

_CONTROLS = {
    *("button", "checkbox", "combobox", "link", "listbox", "menuitem", "menuitemcheckbox"),
    *("menuitemradio", "option", "radio", "searchbox", "slider", "spinbutton", "switch", "tab"),
    *("textbox", "treeitem"),
}
_FIELDS = {"textbox", "searchbox", "spinbutton", "slider", "combobox"}
_INLINE = {
    *("text", "strong", "emphasis", "code", "mark", "subscript", "superscript", "time"),
    *("insertion", "deletion", "link", "img"),
}
_ANNOUNCED = {"alert", "alertdialog", "dialog", "iframe", "group", "radiogroup"}
_STATES = ("checked", "selected", "pressed", "expanded", "disabled", "required", "invalid")
_URL_CHARS = 500
_CELL_LINES = 5


def render(nodes: list[SnapshotNode], url: str) -> str:
    return "\n".join(_lines(nodes, url))


def _lines(nodes: list[SnapshotNode], base: str) -> Iterator[str]:
    run: list[str] = []
    for node in nodes:
        lines = [node] if isinstance(node, str) else _node_lines(node, base)
        if len(lines) < 2 and (isinstance(node, str) or node["role"] in _INLINE):
            run += lines
            continue
        if run:
            yield " ".join(run)
            run = []
        yield from lines
    if run:
        yield " ".join(run)


def _node_lines(node: dict[str, Any], base: str) -> list[str]:
    role, name = node["role"], node.get("name", "")
    children = [node["text"]] if node.get("text") else node.get("children", [])
    if role == "row":
        return _row(node, [list(_lines([cell], base)) for cell in children])
    if role == "group" and not name and children and _is_summary(children[0]):
        # The <summary> of a <details> has no role that would tell.
        children = [{**children[0], "cursor": "pointer"}, *children[1:]]
    inner = list(_lines(children, node.get("baseURI", base)))
    if role in _CONTROLS or _is_clickable(node):
        return _control(node, inner, base)
    if role == "heading":
        return [f"{'#' * min(node.get('level', 2), 6)} {' '.join(inner) or name}"]
    if role in _ANNOUNCED and inner and (name or role != "group"):
        return [f'{role} "{name}":' if name else f"{role}:", *inner]
    if role == "img":
        return [f'image "{name}"'] if name else inner
    return _marked(role, inner or ([name] if name else []))


def _row(node: dict[str, Any], cells: list[list[str]]) -> list[str]:
    if any(len(cell) > _CELL_LINES for cell in cells):  # The table only lays the page out.
        return [line for cell in cells for line in cell]
    text = " | ".join(" ".join(cell) for cell in cells) or node.get("name", "")
    return [f"| {text} |{_ref(node) if _is_clickable(node) else ''}"]


def _marked(role: str, lines: list[str]) -> list[str]:
    if not lines:
        return []
    if role == "listitem" and not lines[0].startswith("#"):
        return [f"- {lines[0]}", *lines[1:]]
    if role == "deletion":
        return [f"~~{' '.join(lines)}~~"]
    if role in ("table", "grid") and lines[0].startswith("|"):
        return [lines[0], "| --- " * (lines[0].count(" | ") + 1) + "|", *lines[1:]]
    return lines


def _control(node: dict[str, Any], inner: list[str], base: str) -> list[str]:
    role, name = node["role"], node.get("name") or node.get("placeholder", "")
    if role not in _FIELDS and not name and len(inner) == 1 and "[ref=" not in inner[0]:
        name, inner = inner[0], []
    line = role if role in _CONTROLS else "clickable"
    line += f' "{name}"' if name else ""
    for state in _STATES:
        if node.get(state):
            line += " [mixed]" if node[state] == "mixed" else f" [{state}]"
    line += _ref(node) + _destination(node.get("url", ""), base)
    inner = [text for text in inner if role in _FIELDS or text not in name]
    if role in _FIELDS and inner:
        return [f"{line}: {', '.join(inner)}"]
    return [line, *inner]


def _is_summary(node: SnapshotNode) -> bool:
    return not isinstance(node, str) and node["role"] == "generic" and "name" in node


def _is_clickable(node: dict[str, Any]) -> bool:
    return node.get("cursor") == "pointer"


def _ref(node: dict[str, Any]) -> str:
    return f" [ref={node['ref']}]" if "ref" in node else ""


def _destination(href: str, base: str) -> str:
    if not href or (href.startswith("#") and not href.startswith(("#/", "#!"))):
        return ""
    with suppress(ValueError):
        url = ada_url.join_url(base, href)
        if url.startswith(("http:", "https:", "mailto:", "tel:")) and len(url) <= _URL_CHARS:
            return f" <{url}>"
    return ""
