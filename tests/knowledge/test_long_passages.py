"""What is too long for an answer is cut with a mark, and never lost in silence."""

from deskhand import limits
from deskhand.knowledge.results import SearchResult, tool_answer
from deskhand.knowledge.splitting import split_document


def last_passage_of_table(columns):
    rows = [[f"Size {n}" for n in range(columns)], ["---"] * columns, ["7"] * columns]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return split_document(table, "", False)[-1].text.splitlines()


def test_a_long_header_loses_its_rule_first_and_then_says_that_it_is_cut():
    names, row = last_passage_of_table(150)
    assert names.endswith("| Size 149 |") and row.startswith("| 7 |")
    names, row = last_passage_of_table(300)
    assert names.endswith("header is too long to show]") and row.startswith("| 7 |")


def test_a_passage_that_no_answer_could_hold_is_cut():
    found = [SearchResult("a.md", "A", "Tea"), SearchResult("b.md", "B", "Oolong " * 900)]
    short, long = (result["text"] for result in tool_answer(found)["results"])
    assert long.endswith("Oolong [The rest of this passage is too long to show]")
    assert len(short + long) <= limits.KNOWLEDGE_ANSWER_CHARS
