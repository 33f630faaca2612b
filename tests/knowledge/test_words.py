"""Cutting documents into passages, and finding those by their words."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.documents.pages import join_pages
from deskhand.knowledge.splitting import split_document
from deskhand.knowledge.word_index import WordIndex, postings_of

TEXTS = {
    "en": "What is the delivery time? It is two days for the parcels that we send.",
    "hospital": "The hospital is next to the shop.",
    "ru": "Доставка по Москве занимает два дня. Ёлочные игрушки мы не возвращаем.",
    "th": "ร้านของเราขายชาเขียวจากเชียงราย ค่าจัดส่งห้าสิบบาท",
    "zh": "我们的商店每天早上九点开门。",
    "ko": "배송비는 삼천원입니다.",
    "de": "Die Rücksendung ist kostenlos.",
    "ar": "الشَّحْن مجاني للطلبات الكبيرة",
    "hi": "वापसी चौदह दिनों में संभव है",
    "warranty": "Two years, for model KX-200.",
}
INDEX = WordIndex([(f"{name}.md", 1, postings_of([text])) for name, text in TEXTS.items()])


def relevant(query):
    return [list(TEXTS)[match.position] for match in INDEX.search(query, 5) if match.relevant]


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("How do you send a parcel?", "en"),
        ("DELIVRY", "en"),
        ("Сколько стоит доставка в Москву?", "ru"),
        ("елочная игрушка", "ru"),
        ("ค่าจัดส่งเท่าไหร่ครับ", "th"),
        ("มีชาไหมคะ", "th"),
        ("几点开门", "zh"),
        ("배송비", "ko"),
        ("rucksendungen", "de"),
        ("الشحن", "ar"),
        ("वापसी", "hi"),
        ("kx 200", "warranty"),
        ("warranty", "warranty"),
    ],
)
def test_a_passage_is_found_in_any_script_and_form(query, name):
    assert relevant(query) == [name]


@pytest.mark.parametrize(
    "query",
    ["What is the capital of Mongolia?", "Какая погода на Марсе?", "พรุ่งนี้ฝนตกไหมครับ", "?!", "zxqv"],
)
def test_common_words_and_stray_letters_make_nothing_relevant(query):
    assert relevant(query) == []


def test_an_empty_index_finds_nothing():
    assert WordIndex([]).search("tea", 5) == []


def test_each_part_of_a_long_table_has_its_header_and_its_headings():
    header, rows = "| Tea | Price |\n| --- | --- |\n", [f"| Blend {n} | {n} |" for n in range(300)]
    passages = split_document("## Spring\n\n" + header + "\n".join(rows), "Prices", False)
    assert all(header in each.text and len(each.text) <= 800 for each in passages)
    assert [row for each in passages for row in each.text.split(header)[1].split("\n")] == rows
    assert {each.section for each in passages[1:]} == {"Prices > Spring"}


def test_a_passage_stays_on_its_page_and_under_a_heading_of_an_earlier_one():
    passages = split_document(join_pages(["# Fees\n\nFirst.", "", "  Third."]), "", True)
    assert [(each.page, each.section, each.text.strip()) for each in passages] == [
        (1, "", "# Fees\n\nFirst."),
        (3, "Fees", "Third."),
    ]


PIECES = ["# Head\n", "\n", "\n\n", "Why?\n", "```\n", "Word. " * 60, "ชา" * 500, "- item\n", " "]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_passages_are_verbatim_and_lose_nothing(text):
    passages = split_document(text, "", False)
    assert all(each.text in text and 0 < len(each.text) < 2500 for each in passages)
    assert "".join("".join(each.text for each in passages).split()) == "".join(text.split())


@pytest.mark.parametrize("heading", ["##\xa0Returns", "Returns\n===", "Returns\r\n-------\r"])
def test_a_heading_as_people_write_it_heads_all_its_passages(heading):
    text = f"---\nauthor: us\n---\n\n{heading}\n" + "Unopened tea is refunded. " * 60
    front, first, *rest = split_document(text, "", has_pages=False)
    assert (front.section, first.text.startswith(heading)) == ("", True)
    assert {passage.section for passage in rest} == {"Returns"}
