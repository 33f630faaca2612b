import pytest

from benchmarks.shop_eval.__main__ import lay_out_business
from deskhand.config.folder import read_scenarios
from deskhand.project.scaffold import create
from deskhand.project.scenario_files import parse_scenarios
from deskhand.project.validation import Draft

HEAD = "agent: support\nsteps:\n  - say: Hi\n"


def parsed(folder, files=None):
    return parse_scenarios(files or read_scenarios(folder), Draft(folder).definition)


def test_mistakes_are_on_their_lines(folder):
    cases = {
        HEAD: (1, "expects nothing"),
        HEAD + "    calls: []\n    reply: {}\nthen: {records: {a: {}}}": (1, "expects nothing"),
        HEAD.replace("support", "suport") + "then: {only: true}": (1, "Did you mean 'support'"),
        HEAD + "    calls: [{tool: cancle}]": (4, "Did you mean 'cancel'"),
        HEAD + "    never_calls: [browse_url]": (4, "no tool 'browse_url'"),
        HEAD + "  - run: {process: stomp}\n    output: 1": (4, "Did you mean 'stamp'"),
        HEAD + "    reply: {hass: [a]}": (4, "Did you mean 'has'"),
        HEAD + "    reply: {matches: '('}": (4, "not a regular expression"),
        HEAD + "    reply: {has: ['']}": (4, "empty"),
        HEAD + "    approve: true\nthen: {only: true}": (3, "exactly one"),
        HEAD + "now: tomorrow\nthen: {only: true}": (4, "not a time"),
        HEAD + "    reply:\n      has: [a]\n      lacks: #1001": (6, "'lacks' is empty"),
        HEAD + "then:\n  only: true\n  sent:": (6, "Write [] for none"),
        HEAD + "then: {records: {used: {0042: null}}}": (4, "0042 is read as a number"),
        HEAD + "    reply: {has: [+15550142]}": (4, "Quote it"),
        HEAD + "\treply: x": (4, "YAML"),
    }
    for text, (line, words) in cases.items():
        [problem] = parsed(folder, {"scenarios/a.yaml": text.encode()}).problems
        assert (problem.line, words in problem.message) == (line, True), problem


def test_a_file_as_notepad_saves_it_is_read(folder):
    text = (HEAD + "then: {only: true}").replace("\n", "\r\n")
    assert list(parsed(folder, {"scenarios/a.yml": text.encode("utf-16")}).valid) == ["a"]


def test_a_new_project_has_a_scenario_that_publishing_does_not_need_a_model_for(tmp_path):
    create(tmp_path)
    assert [each.gate for each in parsed(tmp_path).checked().valid.values()] == [False]


@pytest.mark.slow
@pytest.mark.parametrize(("business", "counts"), [("shop", (56, 24)), ("clinic", (30, 15))])
def test_the_evaluation_is_valid(business, counts, tmp_path):
    lay_out_business(business, tmp_path)
    names = parsed(tmp_path).checked().valid
    assert (len(names), sum(name.startswith("held-out") for name in names)) == counts
