import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from deskhand.text import sample_coverage, summarize
from deskhand.text.passages import split_passages

both = pytest.mark.parametrize("shorten", [sample_coverage, summarize])
FRAGMENTS = [
    *("# Tea\n", "## Fees\n", "\n", "\r\n", "  ", "```\n", "| a | b |\n", "|---|---|\n", "- "),
    *("The fee is due. ", "[fee](https://a.test/x) ", "ค่าส่งฟรี", "运费十元。", "x" * 400, "[", "]("),
]
documents = st.lists(st.sampled_from(FRAGMENTS) | st.text("ab .|\n#", max_size=9), max_size=60).map(
    "".join
)


def filler(count, start=0):
    return "".join(
        f"Note {number} tells of the shop and its long history.\n\n"
        for number in range(start, start + count)
    )


@both
@settings(derandomize=True, max_examples=300, deadline=None)
@given(text=documents, query=st.sampled_from(["", "fee", "运费", "?"]), budget=st.integers(-1, 900))
def test_output_is_within_budget_verbatim_and_in_order(shorten, text, query, budget):
    output = shorten(text, query, budget)
    assert len(output) <= max(budget, 0)
    position = 0
    for piece in re.split(r"\[…\]|…", output):
        position = text.index(piece.strip(), position) + len(piece.strip())


@settings(derandomize=True, deadline=None)
@given(documents.filter(str.strip))
def test_passages_join_up_to_the_text(text):
    assert "".join(passage.text for passage in split_passages(text)) == text


@both
def test_text_that_fits_is_unchanged(shorten):
    assert shorten(" Tea\n\n", "coffee", 6) == " Tea\n\n"


@both
@pytest.mark.parametrize("budget", [60, 800, 5000])
@pytest.mark.parametrize(
    ("noise", "answer", "query"),
    [
        ("what is it that the day is for\n", "Fee: 7.5%\n", "what is the fee"),
        ("lorem ipsum dolor ", "warranty 18 months ", "Warranty"),
        ("ร้านของเราเปิดทุกวัน", "ค่าจัดส่งห้าสิบบาท", "ค่าจัดส่งเท่าไหร่"),
        ("我们的商店每天营业。", "运费是十元。", "运费多少"),
        ("Магазин открыт каждый день. ", "Доставка стоит 300 рублей. ", "стоимость доставки"),
        ("Le magasin est ouvert. ", "Le thé coûte 4 euros. ", "coute"),
        ("[Home](https://a.test/refund/refund)\n\n", "A refund takes 5 days.\n\n", "refund"),
    ],
    ids=["stop words", "one line", "Thai", "Chinese", "inflected", "accents", "link targets"],
)
def test_the_answer_is_kept(shorten, budget, noise, answer, query):
    assert answer.strip() in shorten(noise * 2900 + answer + noise * 100, query, budget)


@both
def test_the_last_line_is_found(shorten):
    assert "Warranty: 18 months" in shorten(filler(2000) + "Warranty: 18 months", "warranty", 800)


def test_carriage_returns_alone_end_lines():
    text = f"{filler(50)}## Fees\n\nFee: 5\n\n{filler(50)}"
    assert summarize(text.replace("\n", "\r"), "fee", 200) == summarize(text, "fee", 200)


@both
def test_a_row_comes_with_its_header(shorten):
    rows = "".join(f"| item{number} | {number} |\n" for number in range(2000))
    output = shorten(f"{filler(50)}| Name | Price |\n|---|---|\n{rows}", "item1777", 800)
    assert output.index("| Name | Price |\n|---|---|") < output.index("| item1777 | 1777 |")


def test_a_sample_has_every_heading_and_every_tenth():
    text = "".join(f"## Part {part}\n\n{filler(50, part * 50)}" for part in range(40))
    sample = sample_coverage(text, "", 2000)
    assert re.findall(r"## Part (\d+)", sample) == [str(part) for part in range(40)]
    assert {int(number) // 200 for number in re.findall(r"Note (\d+)", sample)} == set(range(10))
    assert "[…]" in sample


def test_a_sample_uses_its_budget_and_keeps_a_small_table_whole():
    table = "| Size | Price |\n|---|---|\n" + "".join(f"| {n} g | {n}0 |\n" for n in range(30))
    sample = sample_coverage(f"{filler(777)}{table}\n{filler(900)}", "", 5000)
    assert table.strip() in sample
    assert len(sample) > 4800


def test_sampled_code_stays_fenced():
    code = "".join(f"# comment {number}\nrun({number})\n" for number in range(500))
    sample = sample_coverage(f"```sh\n{code}```\n\n## After\n\n{filler(100)}", "", 1500)
    html = MarkdownIt().render(sample)
    assert "<h2>After</h2>" in html
    assert "<h1>" not in html


def test_a_wrapped_sentence_is_kept_whole():
    sentence = (
        "If the parcel has not been opened, a refund is paid to the\nsame card within a week."
    )
    assert sentence in summarize(f"{filler(50)}{sentence}\n\n{filler(50)}", "refund", 100)


@pytest.mark.parametrize("query", ["", "zzzz"])
def test_the_lead_skips_a_menu(query):
    menu = "".join(f"- [Page {number}](https://a.test/{number})\n" for number in range(60))
    lead = (
        "We have sold tea from the hills of the north since 1990, and we ship it all over the land."
    )
    summary = summarize(f"{menu}\n# Tea shop\n\n{lead}\n\n{filler(50)}", query, 300)
    assert f"# Tea shop\n\n{lead}" in summary
    assert "Page" not in summary
