"""The README and the pages of docs/, parsed."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

ROOT = Path(__file__).parents[2]


def text_of(node):
    return "".join(part.content for part in node.walk() if part.type in ("text", "code_inline"))


def code_in(node):
    return [part.content for part in node.walk() if part.type == "code_inline"]


@dataclass
class Page:
    path: Path

    @cached_property
    def tree(self):
        return SyntaxTreeNode(MarkdownIt().enable("table").parse(self.path.read_text()))

    def nodes(self, kind):
        return [node for node in self.tree.walk() if node.type == kind]

    @property
    def spans(self):
        return code_in(self.tree)

    def blocks(self, *languages):
        return [block.content for block in self.nodes("fence") if block.info in languages]

    def rows(self, heading):
        """Of the tables whose heading row, joined by bars, starts with that pattern."""
        for head, body in (table.children for table in self.nodes("table")):
            if re.match(heading, " | ".join(map(text_of, head.children[0].children))):
                yield from (row.children for row in body.children)

    def listed(self, heading):
        """The code in the first column of those tables."""
        return [span for row in self.rows(heading) for span in code_in(row[0])]

    @property
    def anchors(self):
        """As GitHub makes them."""
        headings = (text_of(heading).lower() for heading in self.nodes("heading"))
        return {re.sub(r"[^\w\- ]", "", heading).replace(" ", "-") for heading in headings}

    @property
    def links(self):
        links = [link.attrs["href"] for link in self.nodes("link")]
        return links + [image.attrs["src"] for image in self.nodes("image")]


INDEX = Page(ROOT / "docs/README.md")
"""It has the same file name as the project's README, so `PAGES` holds it under its path."""
PAGES = {
    "docs/README.md" if path == INDEX.path else path.name: Page(path)
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
}
