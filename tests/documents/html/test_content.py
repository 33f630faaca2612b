import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.documents.html import html_to_markdown
from deskhand.documents.html.content import main_content
from deskhand.documents.html.forest import Forest
from deskhand.documents.html.page import read_layout
from deskhand.documents.html.parsing import parse

URL = "https://shop.test/"
MENU = "<div>" + "".join(f"<div><a href=/m{n}>Раздел {n}</a></div>" for n in range(30)) + "</div>"
PROSE = "".join(
    f"<p>Абзац {n}: наш чай растёт высоко в горах, и собирают его вручную, ранней весной, до жары."
    for n in range(25)
)


def convert(content):
    return html_to_markdown(f"{MENU}<div>{content}</div>", URL)


def test_a_product_keeps_its_price_stock_and_specifications():
    rows = "".join(f"<div><div>Свойство {n}</div><div>{n} г</div></div>" for n in range(5))
    markdown = convert(
        "<div><h1>Улун</h1><div>1 900 руб.</div><div>Осталось 3 шт.</div></div>"
        f"<div><h2>Описание</h2>{PROSE}</div><div>{rows}</div>"
        "<div><table><tr><th>Вес<td>100 г<tr><th>Год<td>2024</table></div>"
    )
    for fact in ("# Улун", "1 900 руб.", "Осталось 3", "Свойство 4\n\n4 г", "| Год | 2024 |"):
        assert fact in markdown
    assert "Раздел" not in markdown


@pytest.mark.parametrize("price", ["{}00 ₽", "{}00 บาท", "USD {}"])
def test_a_listing_keeps_every_item_beside_a_long_text(price):
    cards = "".join(
        f"<div><div><a href=/t{n}>Чай {n}</a></div><div>{price.format(n)}</div></div>"
        for n in range(1, 13)
    )
    markdown = convert(f"<h1>Чаи</h1><div>{cards}</div><div>{PROSE}</div>")
    for n in range(1, 13):
        assert f"[Чай {n}]({URL}t{n})\n\n{price.format(n)}" in markdown


def test_a_short_page_keeps_every_line():
    lines = [f"Филиал {n}: улица Садовая, дом {n}" for n in range(30)]
    markdown = convert("".join(f"<div>{line}</div>" for line in lines))
    assert all(line in markdown for line in lines)


def test_headings_code_and_short_lines_of_a_text_survive():
    markdown = convert(f"<h1>Чай</h1>{PROSE}<h2>Код</h2><pre>brew()</pre><p>Всё</p>")
    assert markdown.endswith("## Код\n\n```\nbrew()\n```\n\nВсё")


def test_a_page_hidden_until_its_scripts_run_is_read_but_a_hidden_notice_is_not():
    page = "<div style='display: none'><h1>Чай</h1>{}</div><script src=a.js></script>"
    assert "Абзац 24" in html_to_markdown(page.format(PROSE), URL)
    assert html_to_markdown(page.format("<p>Ошибка"), URL) == ""


def test_a_list_of_links_amid_the_text_stays_under_its_heading():
    links = "<ul><li><a href=/a>Уход</a><li><a href=/b>Гарантия</a></ul>"
    markdown = convert(f"<h1>Чай</h1>{PROSE}<h2>Ссылки</h2>{links}<h2>Итог</h2>{PROSE}")
    assert f"## Ссылки\n\n- [Уход]({URL}a)" in markdown


def test_a_thread_keeps_its_short_replies():
    replies = [PROSE[:400] if n % 3 else f"Спасибо {n}" for n in range(10)]
    posts = "".join(
        f"<div><div><a href=/u>Аня</a> 12.03</div><div>{r}</div></div>" for r in replies
    )
    assert convert(f"<h1>Какой чай?</h1>{posts}").count("Спасибо") == 4


NEWS = [
    f"Сообщение {n}: в городе открыли новый мост, и движение по нему начнётся уже в понедельник, "
    "сразу после того, как комиссия закончит проверку опор."
    for n in range(3)
]
TEASERS = [f"<a href=/n{n}>Анонс {n}: что ещё случилось сегодня в мире</a>" for n in range(30)]


@pytest.mark.parametrize("cell", ["td", "th"])
def test_a_page_laid_out_with_tables_gives_its_article_once(cell):
    menu = "".join(f"<tr><td><a href=/m{n}>Раздел {n}</a>" for n in range(20))
    teasers = "".join(f"<tr><td>12:{n:02}<td>{link}" for n, link in enumerate(TEASERS))
    markdown = html_to_markdown(
        "<title>В городе открыли новый мост - Вести</title>"
        f"<table><tr><{cell} colspan=3><a href=/>Вести</a><tr><td><table>{menu}</table>"
        "<td><table><tr><td colspan=3><b>В городе открыли новый мост</b>"
        f"<tr><td colspan=3>{'<br><br>'.join(NEWS)}</table><td><table>{teasers}</table></table>",
        URL,
    )
    assert markdown == "\n\n".join(["**В городе открыли новый мост**", *NEWS])


@pytest.mark.parametrize("head", ["td", "th"])
def test_a_price_table_inside_a_layout_table_stays_a_table(head):
    rows = "".join(f"<tr><td>Чай {n}<td>{n}00" for n in range(1, 6))
    prices = f"<table><tr><{head}>Сорт<{head}>Цена{rows}</table>"
    page = f"<table><tr><td>{MENU}<td><h1>Цены</h1>{PROSE}{prices}</table>"
    markdown = html_to_markdown(page, URL)
    assert markdown.startswith("# Цены\n\nАбзац 0")
    assert "| Сорт | Цена |\n| --- | --- |\n| Чай 1 | 100 |" in markdown


@pytest.mark.parametrize(
    "paragraphs",
    [
        NEWS,
        [
            f"第{n}条消息是本市的新大桥已经建成。检查结束以后就会在下星期一正式通车。"
            for n in range(4)
        ],
    ],
    ids=["Russian", "Chinese"],
)
def test_a_short_article_is_told_from_the_teasers_that_outweigh_it(paragraphs):
    text = "".join(f"<p>{paragraph}" for paragraph in paragraphs)
    cards = "".join(f"<div><h3>{link}</h3><div>Вчера, 12:00</div></div>" for link in TEASERS)
    markdown = convert(f"<div><h1>Мост</h1><div>{text}</div></div><div>{cards}</div>")
    assert markdown == "\n\n".join(["# Мост", *paragraphs])


@pytest.mark.parametrize("item", ["<div>{} 12:00</div>", "<div><h3>{}</h3><p>Вчера</div>"])
@pytest.mark.parametrize(
    "page", ["<h1>Новости</h1>{}<div>{}</div>", "<main><div><h1>Новости</h1>{}</div><div>{}</div>"]
)
def test_a_listing_without_prices_keeps_its_items_after_an_introduction(page, item):
    text = "".join(f"<p>{paragraph}" for paragraph in NEWS)
    markdown = convert(page.format(text, "".join(map(item.format, TEASERS))))
    assert markdown.count("Анонс") == len(TEASERS)


def test_a_menu_of_headlines_to_jump_to_is_left_out_but_a_choice_of_sizes_is_not():
    options = "".join(f"<option>Анонс {n}: что ещё случилось сегодня в мире" for n in range(20))
    markdown = convert(
        f"<div><h1>Чай</h1><p>Вес <select><option>50 г<option>100 г</select>{PROSE}</div>"
        f"<form><select>{options}</select></form>"
    )
    assert "50 г / 100 г" in markdown
    assert "Анонс" not in markdown


PIECES = ["<div>", "</div>", "<p>", "<ul><li>", "<a href=/>", "</a>", "<nav>", "</nav>", "<h1>"]
PIECES += ["</h1>", "<table><td>", "<b>", "<br>", "<img>", " ", "$5", "Some words here. " * 25]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(PIECES), min_size=10, max_size=40), st.sampled_from([-9.0, 9.0]))
def test_whatever_the_forest_says_the_content_is_the_pages_text_in_order(pieces, odds):
    layout = read_layout(parse("".join(pieces)))
    whole = iter("".join(layout.body.text().split()))
    content = main_content(layout, Forest([("chars", 100, odds, -odds)]))
    assert all(letter in whole for letter in "".join(content.text().split()))


def test_a_forest_adds_up_the_leaves_that_a_row_reaches():
    forest = Forest([("a", 1, -1.0, ("b", 0, 2.0, 3.0)), ("a", 2, 0.5, 0.25), 0.125])
    chances = forest.chances({"a": [1, 2, 3], "b": 0}, 3)
    assert [math.log(c / (1 - c)) for c in chances] == pytest.approx([-0.375, 2.625, 2.375])
