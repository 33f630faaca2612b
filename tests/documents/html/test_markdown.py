from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from deskhand.documents import html as reader

URL = "https://shop.test/help/v2/index.html"
MARKDOWN = MarkdownIt().enable(["table", "strikethrough"])


def convert(html):
    return reader.html_to_markdown(html, URL)


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<h2>Tea <a href='#tea'>¶</a></h2><p>One\n two<br>three", "## Tea\n\nOne two  \nthree"),
        ("one<br><br>two", "one\n\ntwo"),
        ("<ul><li>a<ol start=3><li>b<li>c</ol><li>d</ul>", "- a\n\n  3. b\n  4. c\n- d"),
        ("<ul><li>a</li><ul><li>b</li></ul></ul>", "- a\n  - b"),
        ("<blockquote><p>a<p>b</blockquote>", "> a\n>\n> b"),
        ("<pre><span>ls</span><span> </span><span>-a</span></pre>", "```\nls -a\n```"),
        ("<pre><code class=language-md>```\n  x</code></pre>", "````md\n```\n  x\n````"),
        ("<pre><div>a</div><div class=comment># b</div></pre>", "```\na\n# b\n```"),
        ("<code>a`*b</code>", "`` a`*b ``"),
        ("<del>$20</del><ins>$15</ins>", "~~$20~~ $15"),
        ("<span style='text-decoration: line-through'>20</span> 15", "~~20~~ 15"),
        ("10<sup>3</sup> H<sub>2</sub>O", "10<sup>3</sup> H<sub>2</sub>O"),
        ("<b>Fee: </b>5 <b>a</b><b>b</b>", "**Fee:** 5 **ab**"),
        ("a<p hidden>b</p><i style='DISPLAY: none'>c</i><template>d</template><!--e-->", "a"),
        ("<div role=tabpanel hidden>Returns are free</div>", "Returns are free"),
        ("<p>1. snake_case<p># 2 * 3", "1\\. snake_case\n\n\\# 2 \\* 3"),
        ("<a href=returns.html>Returns</a>", "[Returns](https://shop.test/help/v2/returns.html)"),
        ("<base href=/x/><a href='a b(.html'>A</a>", "[A](https://shop.test/x/a%20b%28.html)"),
        ("<a href='javascript:go()'>A</a> <a href='http://['>B</a>", "A B"),
        ("<a href=/t><h3>Tea</h3><p>90</p></a>", "### [Tea](https://shop.test/t)\n\n90"),
        ("<img src=/t.png alt=Tea><img src=/pixel.gif>", "![Tea](https://shop.test/t.png)"),
        ("Size<select><option>S<option>M</select>", "Size S / M"),
        ("<table><tr><td><h1>Tea</h1><p>Green<td>Sale</table>", "# Tea\n\nGreen\n\nSale"),
        ("<table><tr><td><td>Tea<tr><td><img src=a.gif><td>Green</table>", "Tea\n\nGreen"),
    ],
)
def test_meaning_survives(html, markdown):
    assert convert(html) == markdown


@pytest.mark.parametrize(
    ("rows", "lines"),
    [
        (
            "<tr><th>Zone<th>Fee<tr><td rowspan=2>North<td>1<tr><td>2|3",
            ["| Zone | Fee |", "| North | 1 |", "| North | 2\\|3 |"],
        ),
        (
            "<tr><th rowspan=2>Tea<th colspan=2>Price<tr><th>S<th>L<tr><td>Green<td colspan=2>5",
            ["| Tea | Price / S | Price / L |", "| Green | 5 | 5 |"],
        ),
        (
            "<tr><th>Weight<td>1 kg<tr><th>Colour<td><p>Red<p>Blue",
            ["|  |  |", "| Weight | 1 kg |", "| Colour | Red<br>Blue |"],
        ),
        (
            "<tr><th>A<th>B<tr><td>1<td colspan=99999999999 rowspan=99999999999>2<tr><td>3",
            ["| A | B |", "| 1 | 2 |", "| 3 | 2 |"],
        ),
    ],
)
def test_tables(rows, lines):
    header, rule, *body = convert(f"<table>{rows}</table>").split("\n")
    assert [header, *body] == lines
    assert rule.count("---") == header.count("|") - 1


texts = st.lists(
    st.sampled_from([*"ab1 .*_`~[]()<>#-+=|\\!&:)", "&amp;", "<b>", "1. ", "---", "ชา"]), max_size=6
).map("".join)
TAGS = ["span", "b", "i", "s", "sup", "code", "a", "p", "h2", "li", "br", "blockquote"]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(TAGS), texts), max_size=4))
def test_rendering_the_markdown_gives_the_text_back(pieces):
    html = "".join(f"<{tag} href=/x>{escape(text)}</{tag}>" for tag, text in pieces)
    shown = LexborHTMLParser(MARKDOWN.render(convert(html))).text()
    assert "".join(shown.split()) == "".join("".join(text for _, text in pieces).split())
