import pytest

from deskhand.text import summarize
from deskhand.text.layout import find_lead, find_pointers, find_title
from deskhand.text.passages import split_passages
from deskhand.text.ranking import best_first

LEAD = (
    "Orlen Bridge is a stone footbridge over the Vesna at the foot of the old town of Tarn. "
    "It was a present from the millers' guild. It has five arches and a small chapel, and is "
    "closed to carts. Walkers cross it on their way from the market to the hills, and anglers "
    "line its walls from the first warm day of spring until the river freezes.\n\n"
)
NOTICE = (
    "This page is about the footbridge. For the novel and the film, see the list of other uses.\n\n"
)
INFO_BOX = "| Orlen Bridge | |\n|---|---|\n| Length | 84 m |\n| Arches | 5 |\n\n"
HISTORY = "## History\n\n" + "".join(
    f"Repair {n} of Orlen Bridge was paid for by the town, as was the custom.\n\n"
    for n in range(30)
)
FLOOD = "## Floods\n\nThe flood of 1904 carried away two arches, and the chapel with them.\n\n"
PAGE = f"# Orlen Bridge\n\n{NOTICE}{INFO_BOX}{LEAD}{HISTORY}{FLOOD}"


def best(text, query):
    passages = split_passages(text)
    return passages[best_first(passages, query, 0)[0]].text.strip()


def pointers(text):
    passages = split_passages(text)
    return "".join(passages[index].text for index in sorted(find_pointers(passages)))


@pytest.mark.parametrize(
    "entry",
    [
        "- ^ Flood damage at Orlen, part {n}. Tarn Post.\n",
        "{n}. [↑](#cite-{n}) Flood damage at Orlen. Вестник.\n",
        "{n}. **[^](#cite-{n})** Flood damage at Orlen.\n",
        "[{n}] Tarn Museum (1950). Flood damage at Orlen.\n",
        "- Flood damage at Orlen // Вестник. № {n}.\n",
    ],
)
def test_the_text_comes_before_references_that_match_better(entry):
    references = "".join(entry.format(n=n) for n in range(1, 4))
    text = f"{PAGE}## Источники\n\n{references}"
    assert pointers(text) == references
    assert best(text, "flood damage").startswith("The flood of 1904")


def test_a_reference_is_found_when_nothing_else_matches():
    references = "".join(f"- ^ {name} Almanac, pp. 4-9.\n" for name in ("Hill", "Quarry", "Mill"))
    assert "Quarry Almanac" in summarize(f"{PAGE}## Sources\n\n{references}", "quarry almanac", 200)


def test_menus_and_contents_only_point_elsewhere():
    menu = "- [Floods](/floods)\n[Home](/) | [Maps](/maps)\n\n"
    contents = "- 1 History\n- 2 Floods\n\n"
    assert pointers(f"{menu}{contents}{PAGE}") == menu + contents


@pytest.mark.parametrize(
    "facts",
    [
        "- [Sencha](/sencha) $12\n- [Matcha](/matcha) $19\n- [Oolong](/oolong) $9\n",
        "- 2^10 bytes\n- 2^20 bytes\n- 2^30 bytes\n",
        "[1] Delivery is free.\n[2] Tax is included.\n[3] Ask about returns.\n",
    ],
)
def test_lists_of_facts_are_not_pointers(facts):
    assert not pointers(f"# Shop\n\n{facts}")


def test_the_lead_starts_below_notices_and_the_info_box():
    passages = split_passages(PAGE)
    lead = find_lead(passages, find_title(passages))
    assert "".join(passages[index].text for index in lead) == LEAD


def test_a_question_that_only_names_the_page_gets_its_lead():
    assert "is a stone footbridge" in summarize(PAGE, "what is Orlen Bridge", 200)


def test_the_lead_does_not_displace_a_match():
    assert "flood of 1904" in summarize(PAGE, "Orlen Bridge flood", 150)


def test_headlines_with_nothing_under_them_are_kept():
    text = "".join(f"### {'Flood' if n % 20 == 0 else 'Market'} news {n}\n\n" for n in range(60))
    assert summarize(text, "flood", 150).count("Flood news") == 3


def test_joined_pages_have_no_title():
    assert find_title(split_passages(PAGE + PAGE)) is None


@pytest.mark.parametrize(
    ("query", "chatter", "vague", "answer"),
    [
        (
            "when was it opened",
            "When was that, we wonder.",
            "It opened early.",
            "It opened in 1871.",
        ),
        ("когда открыт", "Когда спали, неясно.", "Мост открыт всем.", "Мост открыт в 1871 году."),
    ],
)
def test_asking_words_choose_the_kind_of_answer_and_are_not_sought(query, chatter, vague, answer):
    text = f"{chatter}\n\n{vague}\n\n{answer}\n\n"
    assert best(text, query) == answer


@pytest.mark.parametrize(
    "sentence",
    ["The method of Tarn et al. (2019) is faster. ", "Il a dit : « Le pont est fermé. » "],
)
def test_a_sentence_is_not_cut_at_a_citation_or_before_its_closing_quote(sentence):
    assert split_passages(f"{sentence}Another one follows.")[0].text == sentence
