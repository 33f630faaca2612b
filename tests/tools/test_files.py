import io
import json
import zipfile
from datetime import datetime

import docx
import openpyxl
import pytest

from deskhand import Project
from tests.support.model_server import Call, echo_result
from tests.support.projects import write_file, write_project
from tests.support.site import pdf

TABLE = "| Чай | Цена |\n| --- | --- |\n| Сенча | 12,5 |\n| Пуэр, шу | 0042 |"


def saved(document):
    document.save(content := io.BytesIO())
    return content.getvalue()


def word():
    document = docx.Document()
    document.add_heading("Returns", 0)
    document.add_paragraph("Unopened only", style="List Bullet")
    table = document.add_table(2, 2)
    for cell, text in zip(table._cells, ["Tea", "Days", "Sencha", "14"], strict=True):
        cell.text = text
    return saved(document)


def workbook():
    book = openpyxl.Workbook()
    book.active.title = "Prices"
    for row in [["Spring"], [], ["Tea", "Price", "From"], ["A|B", 0.1 + 0.2, datetime(2030, 1, 2)]]:
        book.active.append(row)
    book.create_sheet("Costs").append(["margin", 40])
    book["Costs"].sheet_state = "hidden"
    return saved(book)


@pytest.fixture
async def shop(tmp_path, model, site):
    agent = {"instructions": "Help.", "model": model.setting, "tools": ["read_file", "browse_url"]}
    write_project(tmp_path, {"agents/a.yaml": agent, "files/help/faq.md": "# FAQ\nAsk."})
    async with Project.open(tmp_path, env={"DESKHAND_ALLOW_HOSTS": site.host}) as shop:
        yield shop


@pytest.fixture
def read(shop, tmp_path):
    async def read(path, content=None, **arguments):
        if content is not None:
            write_file(tmp_path / "files" / path, content)
        return (await shop.call("a", "read_file", {"path": path, **arguments})).value

    return read


async def test_each_format_is_read(read):
    assert "Sencha" in await read("a.pdf", pdf("Sencha"))
    assert "# Tea\n\nGreen." in await read("a.html", "<h1>Tea</h1><p>Green.</p>")
    assert '{"tea": "чай"}' in await read("a.json", json.dumps({"tea": "чай"}))
    assert "Зелёный чай стоит дорого" in await read(
        "a.txt", "Зелёный чай стоит дорого".encode("cp1251")
    )
    assert await read("a.docx", word()) == (
        "[file:a.docx] Returns\n\n# Returns\n\n- Unopened only\n\n"
        "| Tea | Days |\n| --- | --- |\n| Sencha | 14 |"
    )
    assert await read("a.xlsx", workbook()) == (
        "[file:a.xlsx]\n\n## Prices\n\nSpring\n\n"
        "| Tea | Price | From |\n| --- | --- | --- |\n| A\\|B | 0.3 | 2030-01-02 |"
    )


async def test_the_direct_reader_reads_office_documents_whatever_their_stated_type(shop, site):
    web = await shop.web()
    for path, body in [("/1", word()), ("/2", workbook())]:
        url = site.page(path, body, content_type="application/octet-stream")
        assert "| Tea |" in await web.browse(url)


@pytest.mark.parametrize(
    "content",
    [
        'Чай,Цена\nСенча,"12,5"\n"Пуэр, шу",0042\n'.encode(),
        "Чай;Цена;\r\nСенча;12,5;\r\n;;\r\nПуэр, шу;0042;\r\n".encode("cp1251"),
        "sep=;\nЧай;Цена\nСенча;12,5\nПуэр, шу;0042".encode("utf-8-sig"),
        "Чай\tЦена\nСенча\t12,5\nПуэр, шу\t0042\n".encode("utf-16"),
    ],
)
async def test_a_csv_reads_the_same_however_it_was_saved(read, content):
    assert await read("a.csv", content) == f"[file:a.csv]\n\n{TABLE}"


async def test_a_long_file_is_sampled_with_its_header_or_read_in_parts(read):
    rows = "".join(f"tea{n},{n}\n" for n in range(5000))
    sample = await read("a.csv", f"Name,Price\n{rows}Gyokuro,99\n", query="gyokuro")
    assert len(sample) <= 20_000
    assert "| Name | Price |" in sample
    assert "| Gyokuro | 99 |" in sample
    assert "next part begins at offset=" in await read("a.csv", offset=0)


async def test_no_path_leaves_the_folder(read, tmp_path):
    write_file(tmp_path / "files-private/key.txt", "secret")
    (tmp_path / "files/link.txt").symlink_to(tmp_path / "files-private/key.txt")
    (tmp_path / "files/door").symlink_to(tmp_path / "files-private")
    outside = ["../files-private/key.txt", "help/../../deskhand.yaml", "..\\deskhand.yaml", "\0"]
    for path in [*outside, str(tmp_path / "files-private/key.txt"), "link.txt", "door/key.txt"]:
        assert (await read(path))["error"]["code"] == "file_not_found"
    assert "help/faq.md" in (await read("faq.txt"))["error"]["message"]
    assert "Ask." in await read("./files/Help/FAQ.md")


async def test_damaged_and_endless_files_give_their_cause(read):
    with zipfile.ZipFile(
        bomb := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as packed:
        packed.writestr("word/document.xml", b" " * 101 * 2**20)
    for name, content, code in [
        ("cut.docx", word()[:2000], "unsupported_content"),
        ("photo.png", b"\x89PNG\r\n", "unsupported_content"),
        ("bomb.docx", bomb.getvalue(), "content_too_large"),
        ("huge.txt", b"a" * 21 * 2**20, "content_too_large"),
    ]:
        assert (await read(name, content))["error"]["code"] == code


async def test_a_publication_reads_its_own_snapshot(shop, read, tmp_path):
    await shop.publish()
    assert "Edited." in await read("help/faq.md", "Edited.")
    async with Project.open(tmp_path, published=True) as live:
        assert "Ask." in (await live.call("a", "read_file", {"path": "help/faq.md"})).text


async def test_a_link_in_a_file_may_be_opened_once_the_file_was_read(shop, read, model, site):
    url = site.page("/terms", "<p>Our terms.</p>")
    await read("links.txt", f"See {url}.")
    browse = Call("browse_url", {"url": url})
    model.will(browse, Call("read_file", {"path": "links.txt"}), browse, echo_result)
    reply = await shop.chat("a", "Terms?")
    assert "url_not_seen" in reply.tool_calls[0].result
    assert reply.text.endswith("Our terms.")
