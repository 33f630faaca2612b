"""Reads Markdown as runs of text with marks. Whatever is not clearly markup stays as written.

Most of a chat is ordinary text, so spaces, line breaks, the numbers of lists, backslashes and HTML
are never touched.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

Kind = Literal["bold", "italic", "struck", "code", "block", "link", "quote"]


class Mark(NamedTuple):
    kind: Kind
    address: str = ""


class Span(NamedTuple):
    text: str
    marks: tuple[Mark, ...] = ()
    """The outermost comes first."""
    spells: Mark | None = None
    """The text only spells out this mark, as a link's address or a quote's `>` does."""


_BOLD, _QUOTE = Mark("bold"), Mark("quote")
_EMPHASES = {"strong": _BOLD, "em": Mark("italic"), "s": Mark("struck")}
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_QUOTE_SIGN = re.compile(r">(?: |(?=[\r\n]))")
_BULLET = re.compile(r"^([ \t]*)\*(?= +[^\s*]| +\*+[^\s*])")
_LANGUAGE = re.compile(r"([a-z][a-z0-9+#-]{0,19})?")
_ADDRESS = re.compile(r"(https?://|mailto:|tel:)\S", re.IGNORECASE)
_TIGHT_BOLD = re.compile(r"(?<=[^\s*])\*\*(?=[^\s*])")
_OPERAND = "0-9A-Za-zÀ-ӿ"
_LITERAL = re.compile(
    r"\\[\\*_~`\[\]]"
    # The rest of an address may hold any sign, but those at its end may close a mark.
    r"|://[^\s`\[\]]*[^\s`\[\]*_~.,;:!?)]"
    # These are sums, masked digits and Python's names.
    rf"|(?<=[{_OPERAND}])\*+(?=[{_OPERAND}])|(?<=[0-9)])\*\*?(?=[0-9(])|(?<=-)\*+(?=-)|__[a-z]+__"
)


def read(markdown: str) -> list[Span]:
    """Return the spans. Their texts, joined, are the message as plain text."""
    return [span for span in _blocks(_LINE.findall(markdown), may_quote=True) if span.text]


def _keep_literal(state: "StateInline", silent: bool) -> bool:
    if not (found := _LITERAL.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.pending += found[0]
    state.pos = found.end()
    return True


def _tight_bold(state: "StateInline", silent: bool) -> bool:
    """Let `**` work between a sign and a letter, which Thai with its few spaces needs."""
    from markdown_it.rules_inline import emphasis

    if not (_TIGHT_BOLD.match(state.src, state.pos) and emphasis.tokenize(state, silent)):
        return False
    for delimiter in state.delimiters[-2:]:
        delimiter.open = delimiter.close = True
    return True


@cache
def _parsers() -> tuple["MarkdownIt", "MarkdownIt"]:
    """Return one parser for blocks, and one for what is inside them."""
    from markdown_it import MarkdownIt

    class Inline(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            return bool(_ADDRESS.match(url))

        def normalizeLink(self, url: str) -> str:
            return url

    inline = Inline("zero").enable(["emphasis", "strikethrough", "backticks", "link", "image"])
    inline.disable("normalize").inline.ruler.after("text", "literal", _keep_literal)
    inline.inline.ruler.after("literal", "tight_bold", _tight_bold)
    blocks = MarkdownIt("zero").enable(["fence", "heading", "table"]).disable("inline")
    # A parser sorts its rules at its first use, and another thread could see half of them.
    blocks.parse("a")
    inline.parseInline("a")
    return blocks, inline


def _blocks(lines: list[str], may_quote: bool) -> Iterator[Span]:
    tokens, done = _parsers()[0].parse("".join(lines)), 0
    for index, token in enumerate(tokens):
        if not token.map:
            continue
        start, end = token.map
        if token.type == "fence" and token.content.strip():
            spans = list(_fence(token))
        elif token.type == "heading_open" and tokens[index + 1].content:
            spans = list(_inline(tokens[index + 1].content, (_BOLD,)))
        elif token.type == "table_open":
            spans = list(_table(lines[start:end]))
        else:
            continue
        yield from _prose(lines[done:start], may_quote)
        yield from spans
        yield Span("\n" if lines[end - 1].endswith(("\r", "\n")) else "")
        done = end
    yield from _prose(lines[done:], may_quote)


def _fence(token: "Token") -> Iterator[Span]:
    if not _LANGUAGE.fullmatch(token.info.strip()):
        yield Span(f"{token.info}\n")
    yield Span(token.content.removesuffix("\n"), (Mark("block"),))


def _table(lines: list[str]) -> Iterator[Span]:
    """Read the rows from the source, since the parser drops cells beyond the header's."""
    header, _, *rows = (line.strip().removeprefix("|").removesuffix("|") for line in lines)
    yield from _inline(" ".join(header.split()), (_BOLD,))
    for row in rows:
        yield Span("\n")
        yield from _inline(" ".join(row.split()))


def _prose(lines: list[str], may_quote: bool) -> Iterator[Span]:
    def kind(line: str) -> tuple[bool, bool]:
        return may_quote and bool(_QUOTE_SIGN.match(line)), line.isspace()

    for (is_quote, _), group in groupby(lines, kind):
        if is_quote:
            yield from _quote(list(group))
        else:
            yield from _inline("".join(_BULLET.sub(r"\1•", line) for line in group))


def _quote(lines: list[str]) -> Iterator[Span]:
    inner = [_QUOTE_SIGN.sub("", line, count=1) for line in lines]
    last = inner[-1]
    inner[-1] = last.rstrip("\r\n")
    starts_a_line = True
    for span in _blocks([line for line in inner if line], may_quote=False):
        for piece in _LINE.findall(span.text):
            if starts_a_line:
                yield Span(">" if piece[0] in "\r\n" else "> ", (_QUOTE,), _QUOTE)
            yield Span(piece, (_QUOTE, *span.marks), span.spells)
            starts_a_line = piece[-1] in "\r\n"
    if starts_a_line:
        yield Span(lines[-1].rstrip("\r\n"))
    yield Span(last[len(inner[-1]) :])


def _inline(text: str, marks: tuple[Mark, ...] = ()) -> Iterator[Span]:
    return _walk(_parsers()[1].parseInline(text)[0].children or [], marks)


def _walk(tokens: Sequence["Token"], outer: tuple[Mark, ...]) -> Iterator[Span]:
    stack, link, label = [outer], None, ""
    for token in tokens:
        marks = stack[-1]
        if token.nesting > 0:
            if token.tag == "a":
                link, label = token, ""
            mark = _EMPHASES.get(token.tag) or Mark("link", str(token.attrs["href"]))
            stack.append(marks if mark in marks else (*marks, mark))
        elif token.nesting < 0:
            stack.pop()
            if token.tag == "a" and link:
                yield from _address(link, label, stack[-1])
        elif token.type == "image":
            label += token.content
            yield from _walk(token.children or [], marks)
            yield from _address(token, token.content, marks)
        else:
            label += token.content
            # Messengers take no other mark around code.
            is_code = token.type == "code_inline" and all(each.kind != "link" for each in marks)
            yield Span(token.content, (Mark("code"),) if is_code else marks)


def _address(token: "Token", label: str, marks: tuple[Mark, ...]) -> Iterator[Span]:
    address = str(token.attrs.get("href") or token.attrs.get("src") or "")
    if not label.strip():
        yield Span(address, marks)
    elif address and label != address:
        yield Span(f" ({address})", marks, Mark("link", address))
    if title := token.attrs.get("title"):
        yield Span(f" {title}", marks)
