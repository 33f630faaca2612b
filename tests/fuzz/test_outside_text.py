"""What comes from the web and from customers: any input gives a result or a Deskhand error."""

import contextlib

from hypothesis import given
from hypothesis import strategies as st

from deskhand.agents.messages import storable
from deskhand.channels.parts import split
from deskhand.channels.widget import visitors
from deskhand.channels.widget.settings import parse_origin
from deskhand.documents.conversion import _convert
from deskhand.text import sample_coverage, summarize
from deskhand.web.address import parse_address
from deskhand.web.seen import SeenUrls
from tests.support.fuzzing import HALF_A_PAIR, made_of, may_refuse

NAMES = "p a b pre code h1 ul ol li dl dt table tr td th caption nav main details select svg math"
html = made_of(
    *[f"<{end}{name}>" for name in NAMES.split() for end in ("", "/")],
    *["<td colspan=99999999999>", "<td rowspan=-1>", "<td colspan=²>", "<ol start=²>", "<br>"],
    *[f"<ol start={'9' * 5000}>", f"<td rowspan={'9' * 5000}>", "<li value=x>", "<img alt src>"],
    *["<a href='http://['>", "<a href>", "<base href='//:x'>", "<p hidden style class id>"],
    *["<meta http-equiv=refresh content='²;url=//['>", "<meta charset=utf-16>", "<title>", "<!--"],
    *[
        "<script type=application/ld+json>",
        '{"@type":[{}],"offers":[1]}',
        "</script>",
        "<frameset>",
    ],
    *["&#0;", "&#xd83d;", "Tea is 5 € a box. ", "|", "`", "<div>" * 600, "<blockquote>" * 600],
    most=25,
)
plain = made_of(*',;"|#\\', "\\ud83d", "\\u00e9", "a", "x" * 140_000, "sep=")
prose = made_of(
    *[
        "# ",
        "## Fees\n",
        "\n\n",
        "```\n",
        "| a | b |\n",
        "|---|---|\n",
        "- ",
        "[a](",
        ")",
        ". ",
        "。",
    ],
    *["The fee is 5. ", "运费", "x" * 300, "word " * 60],
    most=30,
)
addresses = made_of(
    *["https://", "http:", "a.example", "xn--", "[::1]", "0x7f", ":99999", ":0", "%00", "%ff"],
    *[*"/\\@:#?.[]<>%", HALF_A_PAIR],
    most=8,
)


@given(html)
def test_html(page):
    with may_refuse():
        assert b"\0" not in _convert(page.encode(), "text/html", "https://a.example/").text.encode()


@given(plain, st.sampled_from(["text/csv", "application/json", "text/markdown", ""]))
def test_other_documents(text, content_type):
    with may_refuse():
        assert (
            b"\0" not in _convert(text.encode(), content_type, "https://a.example/").text.encode()
        )


@given(prose, made_of("fee", "运费", '"', "(", "*", HALF_A_PAIR, most=4), st.integers(0, 700))
def test_sampling(text, query, budget):
    assert len(sample_coverage(text, query, budget)) <= budget
    assert len(summarize(text, query, budget)) <= budget


@given(made_of("a", ". ", "。", "\n\n", "👨‍👩‍👧", HALF_A_PAIR, most=40), st.integers(2, 20))
def test_telegram_parts(text, units):
    parts = split(text := storable(text), units)
    assert all(0 < len(part.encode("utf-16-le")) <= 2 * units for part in parts)
    assert "".join("".join(parts).split()) == "".join(text.split())


@given(addresses, addresses)
def test_addresses(written, link):
    SeenUrls().note(f"See {written} and [this]({link}).")
    with may_refuse():
        assert parse_address(written).key
    with may_refuse():
        assert str(parse_address("a.example/b").join(link)).isascii()
    with contextlib.suppress(ValueError):
        assert parse_origin(origin := parse_origin(written)) == origin


@given(made_of("a" * 64, ":", "9" * 20, "1", "anna", "::ffff:", "%eth0", ".", most=6))
def test_what_a_visitor_sends(sent):
    assert isinstance(visitors.network_of(sent), str)
    with may_refuse():
        assert visitors.anonymous(sent).is_anonymous
    with may_refuse():
        assert not visitors.signed(sent, "secret", ()), "Nobody signed it."
