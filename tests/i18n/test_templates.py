"""No template of the console holds English that is not marked for translation."""

import re

import jinja2
import pytest
from jinja2 import nodes
from selectolax.lexbor import LexborHTMLParser

from scripts.translations import MARKERS, SOURCE

TEMPLATES = SOURCE / "server/console/templates"
READ_ATTRIBUTES = ("title", "placeholder", "alt", "aria-label", "data-label", "data-confirm")
SAME_IN_EVERY_LANGUAGE = re.compile(
    r"Deskhand|Telegram|WhatsApp|Excel|JSON (Lines|Schema)|dh_|^(Enter|Esc)$|\b[A-Z]{2,}\b"
    r"|^Windows-\d+|^(Big5|Shift JIS)$"
)
CSS_CLASSES = set(
    re.findall(
        r"[a-z-]+",
        "".join(path.read_text() for path in (TEMPLATES.parent / "static").glob("*.css")),
    )
)


def phrases_in_code(node):
    """Yield the strings that start with a capital, or are several words and not class names."""
    if isinstance(node, nodes.Call) and getattr(node.node, "name", "") in MARKERS:
        children = node.kwargs
    else:
        children = node.iter_child_nodes()
    if isinstance(node, nodes.Const) and isinstance(text := node.value, str):
        is_phrase = " " in text and not set(text.split()) <= CSS_CLASSES
        if re.match(r"[A-Z][a-z]", text) or is_phrase:
            yield text
    for child in children:
        yield from phrases_in_code(child)


def unmarked(source):
    environment = jinja2.Environment()
    # This block holds a section's address.
    source = re.sub(r"{% block section %}\w+", "{% block section %}", source)
    html = "".join(text for _, kind, text in environment.lex(source) if kind == "data")
    # The parser would hide a template's content, and a macro may write an attribute with no tag.
    page = LexborHTMLParser(re.sub(r'</?template>|data-[a-z-]+=""|autocomplete="off"', "", html))
    page.strip_tags(["code", "script"])
    shown = page.root.text(separator="\n").splitlines()
    shown += [tag.attrs.get(name) or "" for tag in page.css("*") for name in READ_ATTRIBUTES]
    shown += phrases_in_code(environment.parse(source))
    return [
        text.strip()
        for text in shown
        if re.search("[A-Za-z]{2}", SAME_IN_EVERY_LANGUAGE.sub("", text))
    ]


def test_every_text_of_every_template_is_marked():
    found = {
        path.name: texts
        for path in TEMPLATES.rglob("*.html")
        if (texts := unmarked(path.read_text()))
    }
    assert found == {}


def test_no_style_sheet_writes_a_word():
    for sheet in (TEMPLATES.parent / "static").glob("*.css"):
        assert re.findall(r'content: "[^"]*[A-Za-z].*', sheet.read_text()) == []


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("<p>{{ count }} left</p>", ["left"]),
        ('<template><input placeholder="Name"></template>', ["Name"]),
        ('{{ ui.empty("Nothing") }}', ["Nothing"]),
        ('{{ name ~ " was here" }}', ["was here"]),
        ('{{ _("Hello, {name}", name=name or "Someone") }}', ["Someone"]),
        ('{{ ui.action(to, _("Remove it"), "small danger") }} <code>deskhand.yaml</code>', []),
    ],
)
def test_unmarked_text_is_noticed(source, found):
    assert unmarked(source) == found
