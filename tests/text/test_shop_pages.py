import re

import pytest

from deskhand.text import sample_coverage, summarize

both = pytest.mark.parametrize("shorten", [sample_coverage, summarize])
MENU = "".join(f"- [Tea price list {n}](https://a.test/list/{n})\n" for n in range(30))
BLURB = "".join(
    f"Our Sencha green tea grows on hill {n} and is loved by all who drink Sencha.\n\n"
    for n in range(100, 160)
)
SIZES = "| Pack | Price |\n|---|---|\n| 100 g | $12.50 |\n| 250 g | $28.00 |\n"
RELATED = "".join(f"### Matcha {n}\n\n**${n}9.00**\n\nAdd to cart\n\n" for n in range(1, 21))
FAQ = {
    "Do you ship abroad?": "Yes, to 40 countries. It takes a week.",
    "Can I return an opened pack?": "No, only sealed ones. Write to us first.",
    "How do I pay?": "By card or in cash.",
}
LINK = "[the refund rules of our shop, in full](https://a.test/rules?page=2)"


def page(style="### {}\n\n{}\n\n"):
    faq = "".join(style.format(*entry) for entry in FAQ.items())
    return (
        f"{MENU}\n# Sencha green tea\n\n{BLURB}## Sizes\n\n{SIZES}\n"
        f"## Questions\n\n{faq}\n## Related\n\n{RELATED}"
    )


@both
def test_a_price_is_found_though_the_product_is_named_elsewhere(shorten):
    output = shorten(page(), "price of Sencha green tea, 250 g", 400)
    assert re.search(r"(?ms)^\| Pack \| Price \|\n\|---\|---\|$.*^\| 250 g \| \$28.00 \|$", output)


@both
@pytest.mark.parametrize(
    "style", ["### {}\n\n{}\n\n", "**{}**\n\n{}\n\n", "{}\n{}\n", "Q: {}\nA: {}\n\n", "- {} {}\n"]
)
def test_an_answer_stands_under_its_question(shorten, style):
    output = shorten(page(style), "can I return opened tea", 300)
    assert re.search(r"Can I return an opened pack\?[\s*A:]+No, only sealed ones", output)


@pytest.mark.parametrize("budget", range(100, 800, 70))
def test_each_price_of_a_summary_is_under_its_own_product(budget):
    summary = summarize(page(), "how much is Matcha 7", budget)
    assert "### Matcha 7\n\n**$79.00**" in summary
    for price in re.finditer(r"\$(\d+)9\.00", summary):
        assert re.findall(r"(?m)^### Matcha (\d+)", summary[: price.start()])[-1] == price[1]


def test_a_repeated_sentence_does_not_crowd_out_the_answer():
    text = "Delivery is our pride.\n\nWe love tea.\n\n" * 200 + "We charge five euros for delivery."
    assert "five euros" in summarize(text, "delivery", 200)


@both
@pytest.mark.parametrize("budget", [90, 150, 500])
@pytest.mark.parametrize("words_before", range(30, 70, 3))
def test_a_link_is_kept_whole(shorten, budget, words_before):
    text = f"{'word ' * words_before}{LINK} {'word ' * 150}"
    assert LINK in shorten(text, "refund", budget)


def test_questions_do_not_take_the_room_of_headings():
    questions = "".join(f"Is this question {n}?\n\nIt is.\n\n" for n in range(30))
    text = "".join(f"#### Part {n}\n\n{questions}" for n in range(20))
    assert len(re.findall("#### Part", sample_coverage(questions + text, "", 900))) == 20


def test_with_no_query_the_price_under_the_title_is_kept():
    title = "# Sencha\n\n**$12.50**\n\nIn stock\n\n"
    assert title in summarize(f"{MENU}\n{title}{BLURB.replace('.', ' in the morning.')}", "", 300)
