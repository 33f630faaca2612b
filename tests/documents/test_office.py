import io
import zipfile
from pathlib import Path

import pytest

from deskhand.documents.conversion import convert
from deskhand.documents.office import read_office
from deskhand.documents.office.writing import write_table
from deskhand.errors import ContentTooLarge, UnsupportedContent

FILES = Path(__file__).parent / "files"
CONTRACT = """\
# Договор

1. Rent

1.1 The hall is 25 m².

1.2 Pay in ten days[^1]

(a) by card

Was ~~500~~, see [terms](https://shop.example/terms).

2. ผู้ซื้อชำระค่าน้ำทุกครั้ง

| Room | Day | Night |
| --- | --- | --- |
| Small | 350 |  |
| Large | 350 | 90 |

Fee:

Closed on Sundays

[^1]: Working days.

Tel. 555 0100"""
PLANS = """\
[Slide 1]

## Plans

- Monthly
- Yearly

| Plan | Month | Year |
| --- | --- | --- |
| Basic |  | 90 |
| Pro | Ask | Ask |

[Slide 3]

## Продажи

[Not read: chart]

[Not read: image described as "i.png"]"""
PRICES = """\
## Prices

| Tea | Price | Off |
| --- | --- | --- |
| Assam | 350 | 15% |
| Puer | 350 |  |"""


def read_parts(parts):
    """The reader ignores namespaces, so these parts have none."""
    with zipfile.ZipFile(body := io.BytesIO(), "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, xml)
    return read_office(body.getvalue())


def read_word(body, **parts):
    others = {f"word/{name}.xml": f"<{name}>{xml}</{name}>" for name, xml in parts.items()}
    return read_parts({"word/document.xml": f"<document><body>{body}</body></document>", **others})


def run(text):
    return f"<r><t>{text}</t></r>"


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("contract.docx", CONTRACT),
        ("contract.odt", CONTRACT),
        ("plans.pptx", PLANS),
        ("plans.odp", PLANS),
        ("prices.ods", PRICES),
    ],
    ids=lambda value: value[:13],
)
async def test_a_document_reads_as_it_is_shown(name, shown):
    assert (await convert((FILES / name).read_bytes(), "", "")).text == shown


def test_numbers_go_on_restart_and_come_from_styles():
    numbering = """
        <abstractNum abstractNumId="0">
          <lvl ilvl="0"><start val="4"/><numFmt val="upperRoman"/><lvlText val="Part %1"/></lvl>
          <lvl ilvl="1"><start val="1"/><numFmt val="russianLower"/><pStyle val="Clause"/>
            <lvlText val="%2)"/></lvl>
        </abstractNum>
        <num numId="1"><abstractNumId val="0"/></num>
        <num numId="2"><abstractNumId val="0"/>
          <lvlOverride ilvl="0"><startOverride val="1"/></lvlOverride></num>"""
    styles = '<style styleId="Clause"><pPr><numPr><numId val="1"/></numPr></pPr></style>'
    part, again = (f'<numPr><ilvl val="0"/><numId val="{n}"/></numPr>' for n in (1, 2))
    clause = '<pStyle val="Clause"/>'
    deleted = f"<p><pPr>{clause}<rPr><del/></rPr></pPr><del>{run('gone')}</del></p>"
    paragraphs = [
        f"<p><pPr>{each}</pPr>{run('x')}</p>"
        for each in (part, clause, clause, part, clause, again)
    ]
    paragraphs.insert(2, deleted)
    text = read_word("".join(paragraphs), numbering=numbering, styles=styles)
    assert text.split("\n\n") == ["Part IV x", "а) x", "б) x", "Part V x", "а) x", "Part I x"]


def test_equations_keep_their_structure():
    square = f"<sSup><e>{run('x')}</e><sup>{run('2')}</sup></sSup>"
    fraction = f"<f><num>{run('a+b')}</num><den>{run('2')}</den></f>"
    math = f"{run('3')}{fraction}{run('+')}<rad><deg/><e>{square}</e></rad>"
    assert read_word(f"<p><oMath>{math}</oMath></p>") == "3 (a+b)/2 +√(x^2)"
    frame = '<frame><object href="./Object 1"/></frame>'
    assert "(a+1)/(x^2)" in read_parts(
        {
            "content.xml": f"<d><body><text><p>{frame}</p></text></body></d>",
            "Object 1/content.xml": "<math><mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow>"
            "<msup><mi>x</mi><mn>2</mn></msup></mfrac></math>",
        }
    )


def test_a_field_shows_its_result_and_a_style_can_hide_text():
    mark = '<r><fldChar fldCharType="{}"/></r>'.format
    field = mark("begin") + run("code") + mark("separate") + run("May") + mark("end")
    hidden = '<r><rPr><rStyle val="Note"/></rPr><t>cost</t></r>'
    styles = '<style styleId="Note"><rPr><vanish/></rPr></style>'
    assert read_word(f"<p>{field}{hidden}<ins>{run(' 1')}</ins></p>", styles=styles) == "May 1"


def test_a_small_sheet_cannot_repeat_itself_without_end():
    row = '<table-row number-rows-repeated="99999999"><table-cell><p>a</p></table-cell></table-row>'
    with pytest.raises(ContentTooLarge):
        read_parts(
            {"content.xml": f"<d><body><spreadsheet><table>{row}</table></spreadsheet></body></d>"}
        )


def test_a_password_is_named():
    manifest = "<manifest><file-entry><encryption-data/></file-entry></manifest>"
    for content in ("content.xml", "encrypted-package"):
        with pytest.raises(UnsupportedContent, match="password"):
            read_parts({content: "?", "META-INF/manifest.xml": manifest})


def test_columns_that_are_set_with_tabs_are_a_table_and_typed_clauses_are_not():
    lines = ["Cut\tMon\tSun", "Short\t\t9", "Long\t12", "1.1\tPay first.", "1.2\tSit down."]
    rows = [line.split("\t") for line in lines]
    text = read_word("".join(f"<p>{'<r><tab/></r>'.join(map(run, cells))}</p>" for cells in rows))
    assert text.endswith("| Short |  | 9 |\n| Long | 12 |  |\n\n1.1 Pay first.\n\n1.2 Sit down.")


def test_a_header_of_three_rows_is_one_and_two_prices_in_a_cell_stay_two():
    rows = ["To,Fare,Fare,Fare", "To,Bus,Bus,Van", "To,Out,Back,Out", "Pier,400;550,9,8"]
    cells = [[cell.split(";") for cell in row.split(",")] for row in rows]
    head, _, row = write_table(cells)[0].splitlines()
    assert head == "| To | Fare / Bus / Out | Fare / Bus / Back | Fare / Van / Out |"
    assert row == "| Pier | 400<br>550 | 9 | 8 |"


def test_a_tabbed_row_may_leave_its_first_column_empty():
    rows = [["Day", "From", "To"], ["Mon", "9", "13"], ["", "15", "19"]]
    text = read_word("".join(f"<p>{'<r><tab/></r>'.join(map(run, cells))}</p>" for cells in rows))
    assert text.endswith("| Mon | 9 | 13 |\n|  | 15 | 19 |")


@pytest.mark.parametrize(("switch", "shown"), [("", ""), ("<titlePg/>", "Draft")])
def test_a_first_pages_header_is_read_only_while_it_is_on(switch, shown):
    parts = {
        "word/document.xml": f'<d><headerReference type="first" r-id="1"/>{switch}</d>',
        "word/_rels/document.xml.rels": '<links><link Id="1" Target="h.xml"/></links>',
        "word/h.xml": f"<hdr><p>{run('Draft')}</p></hdr>",
    }
    assert read_parts(parts) == shown


def test_text_boxes_in_a_grid_are_a_table_and_one_beside_the_slide_is_left_out():
    boxes = "".join(
        f'<sp><spPr><xfrm><off x="{x}000000" y="{y}000000"/><ext cx="900000" cy="9"/></xfrm></spPr>'
        f"<txBody><p>{run(text)}</p></txBody></sp>"
        for x, y, text in [(1, 1, "S"), (2, 1, "L"), (2, 2, "9"), (1, 2, "5"), (12, 1, "cost")]
    )
    parts = {
        "ppt/presentation.xml": '<p><sldIdLst><sldId r-id="1"/></sldIdLst><sldSz cx="3e6"/></p>',
        "ppt/_rels/presentation.xml.rels": '<links><link Id="1" Target="s.xml"/></links>',
        "ppt/s.xml": f"<sld><cSld><spTree>{boxes}</spTree></cSld></sld>",
    }
    assert read_parts(parts) == "[Slide 1]\n\n| S | L |\n| --- | --- |\n| 5 | 9 |"


def test_an_odp_leaves_out_what_lies_beside_the_slide():
    frames = "".join(
        f'<frame x="{x}" y="1cm" width="2cm" height="1cm"><text-box><p>{x}</p></text-box></frame>'
        for x in ("-1cm", "-3cm", "9in", "12in")
    )
    slide = f'<page master-page-name="M"><g>{frames}</g></page>'
    layout = '<page-layout name="L"><size page-width="28cm" page-height="21cm"/></page-layout>'
    parts = {
        "content.xml": f"<d><body><presentation>{slide}</presentation></body></d>",
        "styles.xml": f'<d>{layout}<master-page name="M" page-layout-name="L"/></d>',
    }
    assert read_parts(parts) == "[Slide 1]\n\n-1cm\n\n9in"


def test_white_text_in_a_docx_is_read_only_where_something_may_lie_behind_it():
    white = '<r><rPr><color val="FFFFFF"/></rPr><t>{}</t></r>'.format
    table = '<tbl><tblPr><tblStyle val="{}"/></tblPr><tr><tc><p>{}</p></tc></tr></tbl>'.format
    styles = '<style styleId="Dark"><tblStylePr><shd fill="000080"/></tblStylePr></style>'
    body = f"<p>{run('Tea')}{white('cost')}</p>{table('Dark', white('Price'))}"
    body += table("Grid", white("margin"))
    assert read_word(body, styles=styles) == "Tea\n\nPrice\n\n[Not read: white text]"
    picture = '<p><r><drawing><anchor behindDoc="1"/></drawing></r></p>'
    assert read_word(f"{picture}<p>{white('Menu')}</p>") == "Menu"


def test_white_text_in_an_odt_is_read_only_where_something_may_lie_behind_it():
    styles = (
        '<style name="W"><text-properties color="#ffffff"/></style>'
        '<style name="D"><paragraph-properties background-color="#000080"/></style>'
    )
    white = '<span style-name="W">{}</span>'.format
    text = f'<p>Tea{white("cost")}</p><p style-name="D">{white("Price")}</p>'
    xml = f"<d><automatic-styles>{styles}</automatic-styles><body><text>{text}</text></body></d>"
    assert read_parts({"content.xml": xml}) == "Tea\n\nPrice\n\n[Not read: white text]"
