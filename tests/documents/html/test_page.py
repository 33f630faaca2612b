import gc

import pytest

from deskhand.documents.html import html_to_markdown, read_html
from deskhand.errors import ContentTooLarge
from deskhand.limits import PAGE_ELEMENTS

URL = "https://shop.test/a/"
STORY = "".join(
    f"<p>Абзац {number}: наш чай растёт высоко в горах, и собирают его вручную, ранней весной."
    for number in range(20)
)
LINKS = "".join(f"<li><a href=/{number}>Раздел {number}</a>" for number in range(20))


@pytest.mark.parametrize(
    "frame",
    [
        f"<nav><ul>{LINKS}</ul></nav>{{}}<footer>Раздел прав</footer>",
        f"<div><ul>{LINKS}</ul></div>{{}}<div><ul>{LINKS}</ul></div>",
        "<div class='page sidebar-left'>{}<div class=cookieBanner>Раздел cookie</div></div>",
        "{}<div id=comments><p>Раздел отзывов, в котором читатели пишут, что думают о чае.</div>",
    ],
    ids=["landmarks", "bare", "class names", "comments"],
)
def test_the_frame_is_left_out_and_the_price_is_not(frame):
    content = f"<div><div><h1>Улун</h1><span>900 ₽</span></div><div>{STORY}</div></div>"
    markdown = html_to_markdown(frame.format(content), URL)
    assert markdown.startswith("# Улун\n\n900 ₽\n\nАбзац 0")
    assert "Абзац 19" in markdown
    assert "Раздел" not in markdown


def test_a_listing_keeps_its_cards():
    cards = "".join(
        f"<div class=card><h3><a href=/{n}>Green tea number {n}</a></h3><p>{n}.50</div>"
        for n in range(40)
    )
    markdown = html_to_markdown(f"<h1>Teas</h1><div>{cards}</div>", URL)
    assert markdown.count("### [Green tea") == markdown.count(".50") == 40


def test_cards_that_are_all_link_survive_beside_a_long_text():
    cards = "".join(f"<div><a href=/{n}><p>Улун {n}<p>{n}00 ₽</p></a></div>" for n in range(1, 9))
    markdown = html_to_markdown(f"<main><div>{cards}</div><div>{STORY}</div></main>", URL)
    assert markdown.startswith("[Улун 1 100 ₽](https://shop.test/1)\n\n[Улун 2")


def test_a_thread_keeps_its_comments():
    posts = "".join(f"<div class=comment>{f'Reply {n} is long. ' * 9}</div>" for n in range(9))
    markdown = html_to_markdown(f"<h1>Which pot?</h1>{posts}", URL)
    assert all(f"Reply {n}" in markdown for n in range(9))


def test_a_cafes_menu_is_content():
    html = f"<main>{STORY}<ul class=menu><li>Latte 90</ul><aside>No cards</aside></main>"
    assert html_to_markdown(html, URL).endswith("- Latte 90\n\nNo cards")


@pytest.mark.parametrize("frame", ["", "<nav><a href=/>Home</a></nav>"])
def test_a_script_shell_is_empty(frame):
    page = read_html(
        f"<title> The\nshop </title>{frame}<div id=app></div><noscript>Turn scripts on</noscript>"
        "<script src=app.js></script>",
        URL,
    )
    assert (page.title, page.markdown, page.has_scripts) == ("The shop", "", True)


@pytest.mark.parametrize("html", ["Closed", "<footer>Closed</footer>", "<p class=modal>Closed"])
def test_a_tiny_page_keeps_its_text(html):
    assert html_to_markdown(html, URL) == "Closed"


def test_data_is_not_a_script_and_a_password_field_is_seen():
    page = read_html("<script type=application/ld+json>{}</script><input type=PASSWORD>", URL)
    assert (page.has_scripts, page.has_password_field) == (False, True)


@pytest.mark.parametrize(
    ("content", "target"),
    [
        ("0; URL='next'", "https://shop.test/a/next"),
        ("2,/b", "https://shop.test/b"),
        ("600; url=/logout", None),
        ("1", None),
        ("0; url=/a/", None),
        ("0; url=javascript:go()", None),
    ],
)
def test_only_a_prompt_refresh_to_another_page_counts(content, target):
    assert read_html(f'<meta http-equiv=Refresh content="{content}">', URL).refresh_url == target


@pytest.mark.parametrize("depth", [5000, 30_000])
@pytest.mark.parametrize(
    "opening", ["<div>", "<b>", "<ul><li>", "<blockquote>", "<table><tr><td>", "<x-y>"]
)
@pytest.mark.slow
def test_deep_nesting_keeps_the_text(opening, depth):
    markdown = html_to_markdown(f"{opening * depth}<p>Deep down", URL)
    assert "Deep down" in markdown
    assert len(markdown) < 200


def test_spans_cannot_blow_a_table_up():
    html = "<table><tr><th>A<th>B" + "<tr><td rowspan=0 colspan=1000>cell" * 2000
    markdown = html_to_markdown(html, URL)
    assert markdown.count("cell") >= 2000
    assert len(markdown) < 20 * len(html)


def test_too_many_elements_are_refused():
    with pytest.raises(ContentTooLarge, match="HTML elements"):
        html_to_markdown("<p>" * (PAGE_ELEMENTS + 1), URL)
    assert gc.isenabled()
