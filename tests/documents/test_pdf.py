from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.documents.pdf import read_pdf, reading
from deskhand.documents.pdf.model import Cell, Prose, Table, Text
from deskhand.documents.pdf.upper_head import join_upper_heads
from deskhand.errors import UnsupportedContent
from tests.support.site import pdf

FILES = Path(__file__).parent / "files"
SHOPS = ["shop.pdf", "shop-libreoffice.pdf"]


@cache
def pages(name):
    return read_pdf((FILES / name).read_bytes())[1]


def drawn(*texts):
    """A page with each text at its place, counted from the first line's start."""
    moves = "".join(f") Tj 1 0 0 1 {72 + x} {700 - y} Tm ({text}" for x, y, text in texts)
    return read_pdf(pdf(moves))[1][0]


@pytest.mark.parametrize("name", SHOPS)
@pytest.mark.parametrize(
    "shown",
    [
        "# Price list\n\nThe hall is 25 m², the odds are 9⁹⁹, and H₂O is free. Our office staff",
        "| Assam |  | 12 |\n| Puer, aged ten years | On request |",
        "| Clay | 5 | 8 | 9 |\n| Glass with a lid and a saucer |  | 1 200 |  |\n| Steel | 3 |  | 7",
        "came.\n- Cups may not.\n\n1. Choose.\n2. Pay.",
        "в течение недели после получения заказа.\n\nКурьер звонит за час до приезда",
        "ค่าจัดส่งสินค้า ชำระเงินปลายทางได้ น้ำดื่มที่นี่ฟรี ผู้ซื้อต้องแจ้งที่อยู่ให้ครบถ้วนก่อนสั่งซื้อสินค้าทุกครั้ง",
        "מחיר התה הוא 125 שקלים (כולל משלוח).",
        "سعر الشاي لا يزيد عن 12.50 درهم",
    ],
)
def test_a_page_reads_the_same_whichever_program_printed_it(name, shown):
    assert shown in "\n".join(pages(name))


@pytest.mark.parametrize(
    ("name", "page", "shown"),
    [
        ("shop.pdf", 1, "| Tea | Price / 50 g | Price / 100 g |"),
        ("shop.pdf", 4, "| Day | Opens | Closes |\n| --- | --- | --- |\n| May 24 | 9:00 | 18:00 |"),
        ("invoice.pdf", 1, "Anna Lee\n12 High Street\nLeeds\n\n#### Ship to"),
        ("invoice.pdf", 1, "pipes and a long guarantee of five years | 1 | 1,200.00 | 1,200.00 |"),
        ("invoice.pdf", 1, "| Call-out |  |  | 40.00 |\n|  |  | Total | 1,294.00 |"),
        ("invoice.pdf", 1, "| ต้มข่าไก่ | 90 |\n\n### Drinks"),
        ("invoice.pdf", 1, "Old price ~~500~~ 400 today."),
        ("invoice.pdf", 1, "| Cake | 15 |\n| Apple pie | 18 |\n\nSPECIAL OFFER"),
        ("invoice.pdf", 1, "\n1.2 Late payment bears interest."),
        ("invoice.pdf", 2, "[Not read: image]"),
        ("long-table.pdf", 1, "| Item 5 | 5 | 10 | a long note in two lines |"),
        ("long-table.pdf", 2, "| Item | Small | Large | Note |\n| --- | --- | --- | --- |\n"),
        ("long-table.pdf", 2, "| Item 41 | 41 | 82 |  |\n\n| Zone | Days | Fee |"),
        ("leaflet.pdf", 1, "within two days of its payment, and we call"),
        ("leaflet.pdf", 1, "Price 9⁹⁹"),
        ("leaflet.pdf", 1, "| Name: | Anna |\n| ☑ Gift wrap"),
        ("leaflet.pdf", 1, "☐ Express"),
        ("leaflet.pdf", 2, "| 7 |  | 9:15 |\n| 12 | 8:00 |  |"),
        ("leaflet.pdf", 3, "Turned page\nsecond line"),
        ("leaflet.pdf", 4, "[Not read: a scanned page or a picture]"),
        ("leaflet.pdf", 5, "| Fish of the day | 12 |\n\n[Not read: a chart or drawing]"),
    ],
)
def test_a_page_reads_as_it_looks(name, page, shown):
    assert shown in pages(name)[page - 1]


def test_a_running_header_is_said_once_and_page_numbers_not_at_all():
    text = "\n".join(pages("shop.pdf"))
    assert (text.count("Green Leaf Ltd"), text.count("Page")) == (1, 0)
    assert "\n".join(pages("long-table.pdf")).count("tel. 555 0100") == 1


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(
        st.lists(st.none() | st.integers(0, 99999), min_size=3, max_size=3).filter(any),
        min_size=1,
        max_size=8,
    ),
    st.booleans(),
)
def test_each_price_stays_under_its_heading(prices, is_set_right):
    rows = [["Tea", "Small", "Medium", "Large"]]
    rows += [["Assam", *("" if each is None else str(each) for each in row)] for row in prices]
    text = drawn(
        *(
            (90 * column - is_set_right * 6.7 * len(cell), 16 * line, cell)
            for line, row in enumerate(rows)
            for column, cell in enumerate(row)
        )
    )
    read = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines()]
    assert read[:1] + read[2:] == rows


def test_a_word_split_at_the_end_of_a_line_is_whole():
    text = drawn((0, 0, "We take care of the packing and deliv-"), (0, 14, "ery of each order."))
    assert text == "We take care of the packing and delivery of each order."


def test_text_off_the_page_is_left_out():
    assert drawn((0, 0, "Tea"), (900, 0, "cost")) == "Tea"


def test_letters_that_a_font_does_not_name_are_marked():
    text = drawn((0, 0, r"Tea \001\002"))
    assert text.startswith("Tea \ufffd\ufffd\n\n[Not read: text whose font")


def test_a_password_is_named():
    with pytest.raises(UnsupportedContent, match="password"):
        pages("locked.pdf")


def test_pages_past_the_time_for_layout_are_read_bare_and_say_so(monkeypatch):
    monkeypatch.setattr(reading, "_LAYOUT_SECONDS", 0)
    (page,) = read_pdf(pdf("Sencha"))[1]
    assert page.startswith("[Read without its layout") and page.endswith("Sencha")


def test_a_table_that_is_drawn_column_by_column_keeps_its_rows():
    columns = [["Tea", "Assam", "Puer"], ["Small", "5", ""], ["Large", "Ask", "9"]]
    cells = [
        (99 * x, 16 * y, cell) for x, each in enumerate(columns) for y, cell in enumerate(each)
    ]
    assert drawn(*cells).endswith("| Assam | 5 | Ask |\n| Puer |  | 9 |")


def test_a_first_line_with_its_pages_number_is_no_running_header():
    rooms = read_pdf(pdf(*(f"Room {n}) Tj 0 -40 Td (It has a bath." for n in (1, 2, 3))))[1]
    assert rooms == [f"Room {n}\n\nIt has a bath." for n in (1, 2, 3)]


def test_wide_spaces_in_justified_columns_make_no_table():
    assert "своевременно предоставлять высококвалифицированные" in pages("justified.pdf")[0]
    assert "| своевременно" not in pages("justified.pdf")[0]


@pytest.mark.parametrize(
    ("before", "after", "is_seen"),
    [
        ("1 g", "", False),
        ("60 590 200 30 re f", "", False),
        ("", "60 590 200 30 re f", False),
        ("60 590 200 30 re f 1 g", "", True),
        ("30 w 60 605 m 260 605 l S 1 g", "", True),
    ],
)
def test_text_that_no_reader_sees_is_left_out_with_a_mark(before, after, is_seen):
    (text,) = read_pdf(pdf(f"Tea) Tj ET {before} BT 72 600 Td (cost 4.5) Tj ET {after} BT ("))[1]
    assert text.split("\n\n")[-1].endswith("cost 4.5" if is_seen else "text that the page hides]")
    assert ("cost" in text) == is_seen


def test_names_over_groups_of_unruled_columns_join_the_header():
    names = [Text(text, x, x + 30, 85, 10, True, x) for text, x in (("Adult", 125), ("Child", 225))]
    rows = [["Tour", "Half", "Full", "Half", "Full"], ["Reef", "4", "7", "2", "3"]]
    places = (0, 100, 150, 200, 250)
    cells = [[Cell(text, x, x + 30) for text, x in zip(row, places, strict=True)] for row in rows]
    (table,) = join_upper_heads([Prose(list(names)), Table(cells, 100, 115, True)], names)
    head = ", ".join(cell.text for cell in table.rows[0])
    assert head == "Tour, Adult / Half, Adult / Full, Child / Half, Child / Full"


def test_a_row_of_labels_and_their_values_is_no_header():
    rows = [["Date:", "3 May", "Due:", "9 May"], ["Order:", "7781", "Days:", "6"]]
    cells = [(99 * x, 16 * y, cell) for y, row in enumerate(rows) for x, cell in enumerate(row)]
    assert "--- |\n| Date: | 3 May |" in drawn(*cells)


@pytest.mark.parametrize("leader", ["." * 20, "_" * 12, "-" * 20, "- " * 10])
def test_a_leader_of_any_kind_parts_two_cells(leader):
    assert "| Puer | 12 |" in drawn((0, 0, f"Assam{leader}9"), (0, 16, f"Puer{leader}12"))


def test_a_price_keeps_its_point_and_a_blank_is_no_leader():
    assert drawn((0, 0, "Assam............ .75")).endswith(" .75")
    assert "________" in drawn((0, 0, "Name: ________"), (0, 16, "2. Sign below"))
