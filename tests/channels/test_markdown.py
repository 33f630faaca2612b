import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskhand.channels import parts
from deskhand.channels.markdown import PLAIN, TELEGRAM, WHATSAPP, split

URL = "https://a.example/x_y?b=1&c=2"
HREF = f'<a href="{URL.replace("&", "&amp;")}">'


def render(markdown, style):
    return "".join(part.text for part in split(markdown, style, None))


@pytest.mark.parametrize(
    "text",
    [
        *(
            "2*3*4",
            "(1+2)*(3+4)*5",
            "x**2 + y**2",
            "(a+b)**2 + (c+d)**2",
            "2 * 3 * 4",
            "5* and 4* hotels",
            "* * *",
        ),
        *("snake_case_name", "__init__.py", "a < b > c", "<b>x</b> &amp; <a@b.example>", "#5", "#"),
        *("1001. Paid\n1001. Sent\n7) Lost", "- 5 °C\n+ 7 900", ">5 kg", "> 5 kg\n>\n> or so\n"),
        *(" a  \r\n\n\n    b\t\n", "Total\n---\n===", r"C:\tea\*.txt \\host ¯\_(ツ)_/¯", "a\\\n b"),
        *("8-***-***-12, 4276****1234", "https://a.example/_b_/*c*/~~d~~/e", "~5 to ~7", "```"),
        *("rows[0](x)", "[1]: https://a.example", "[x](javascript:alert(1))", "a | b"),
    ],
)
def test_ordinary_text_comes_out_as_written(text):
    assert render(text, PLAIN) == render(text, WHATSAPP) == text


@pytest.mark.parametrize(
    ("markdown", "plain", "whatsapp", "telegram"),
    [
        ("**a *b*** ~~c~~", "a b c", "*a _b_* ~c~", "<b>a <i>b</i></b> <s>c</s>"),
        ("ราคา**100**บาท", "ราคา100บาท", "ราคา*100*บาท", "ราคา<b>100</b>บาท"),
        ("**ราคา:**100", "ราคา:100", "*ราคา:*100", "<b>ราคา:</b>100"),
        ("(**a**), (**b**)", "(a), (b)", "(*a*), (*b*)", "(<b>a</b>), (<b>b</b>)"),
        ("**a\nb**", "a\nb", "*a*\n*b*", "<b>a\nb</b>"),
        ("## A **b**\nc", "A b\nc", "*A b*\nc", "<b>A b</b>\nc"),
        ("* **a**\n  * b", "• a\n  • b", "• *a*\n  • b", "• <b>a</b>\n  • b"),
        ("**a `<*`**", "a <*", "*a* `<*`", "<b>a </b><code>&lt;*</code>"),
        ("```py\n*a*\n```\nb", "*a*\nb", "```*a*```\nb", "<pre>*a*</pre>\nb"),
        (
            "> a\n> *b*\nc",
            "> a\n> b\nc",
            "> a\n> _b_\nc",
            "<blockquote>a\n<i>b</i></blockquote>\nc",
        ),
        (f"[a]({URL})", f"a ({URL})", f"a ({URL})", f"{HREF}a</a>"),
        (f"[{URL}]({URL})", URL, URL, f"{HREF}{URL.replace('&', '&amp;')}</a>"),
        ("[Call](tel:+1)", "Call (tel:+1)", "Call (tel:+1)", "Call (tel:+1)"),
        ('![a](http://b "c")', "a (http://b) c", "a (http://b) c", "a (http://b) c"),
        (
            "|a | b|\n|-|-|\n|1 | 2 | 3|",
            "a | b\n1 | 2 | 3",
            "*a | b*\n1 | 2 | 3",
            "<b>a | b</b>\n1 | 2 | 3",
        ),
    ],
)
def test_each_style(markdown, plain, whatsapp, telegram):
    styles = (PLAIN, WHATSAPP, TELEGRAM)
    assert [render(markdown, style) for style in styles] == [plain, whatsapp, telegram]


@given(st.text("a1 \r\n.😀\u200d\u0301ก<&\\"), st.integers(2, 12))
def test_plain_text_is_cut_where_it_always_was(text, units):
    for style in (PLAIN, WHATSAPP, TELEGRAM):
        assert [part.plain for part in split(text, style, units)] == parts.split(text, units)


PIECES = ["Ж", "Ж Ж", " ", "\n", "\n\n", "*", "**", "_", "~~", "`", "\n```", "\n> ", "\n# ", "😀"]
PIECES += ["[", "![", "]", "](http://Ж)", "|", "\n|-|-|\n", "<", "&", '"', "\\", "\n* "]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join), st.integers(16, 60))
def test_parts_fit_stand_alone_and_lose_nothing(markdown, units):
    for style in (PLAIN, WHATSAPP):
        texts = [part.text for part in split(markdown, style, units)]
        assert all(text.strip() and parts.length(text) <= units for text in texts)
        assert "".join(texts).count("Ж") == markdown.count("Ж")
    found = split(markdown, TELEGRAM, units)
    for part in found:
        shown = "".join(ElementTree.fromstring(f"<p>{part.text}</p>").itertext())
        assert shown.strip() and parts.length(shown) <= parts.length(part.plain) <= units
    assert sum(part.text.count("Ж") for part in found) >= markdown.count("Ж")


def test_a_mark_is_closed_and_opened_again_at_a_cut():
    texts = [part.text for part in split(f"**{'tea ' * 50}cup**", WHATSAPP, 40)]
    assert len(texts) > 5 and all(re.fullmatch(r"\*\w[\w ]*\w\* ?", text) for text in texts)
