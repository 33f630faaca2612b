"""Each warning fires at its line, and its sound forms raise none."""

import re

import pytest

from deskhand.config.environment import Environment
from deskhand.config.folder import read_folder
from deskhand.project import scaffold
from deskhand.project.checks.warnings import warnings_about
from deskhand.project.validation import load
from tests.support.manual import ROOT
from tests.support.projects import deskhand, write_project

SETTINGS = """\
name: shop
data: {collections: {orders: {}, codes: {}, used: {keys_from: codes, write_once: true}}}
channels: {telegram: {agent: a, token: "${T}"}}
"""
KEY = 'key: "{{ input.order }}"'
GET = f"- {{id: o, data: {{op: get, collection: orders, {KEY}}}}}"
GET_OWN = GET.replace("op: get", "op: get, own_only: true")
MERGE = f"- data: {{op: merge, collection: orders, {KEY}, value: {{a: 1}}}}"
MERGE_OWN = MERGE.replace("op: merge", "op: merge, own_only: true")
MERGE_FOUND = MERGE.replace("input.order", "nodes.o.key")
COUNT = f"- {{id: n, data: {{op: increment, collection: tries, {KEY}, maximum: 5}}}}"
CLAIM = f"- {{id: c, data: {{op: claim, collection: locks, {KEY}}}}}"
SEND = 'send: {channel: telegram, to: "{{ item }}", text: Hi}'


def stop_if(condition):
    return f"- {{if: '{condition}', then: [stop: 1]}}"


def found_in(folder):
    warnings = warnings_about(load(read_folder(folder)), Environment.of_folder(folder), folder)
    return [str(each) for each in warnings if "is not set" not in each.message]


def found(folder, files):
    agent = {"agents/a.yaml": "instructions: Help."}
    return found_in(write_project(folder, {"deskhand.yaml": SETTINGS} | agent | files))


def of_nodes(folder, nodes, about, **others):
    """Return where a process that an agent can start is warned of. Its first node is on line 2."""
    files = {
        f"processes/{name}.yaml": "\n".join(["nodes:", *lines])
        for name, lines in ({"p": nodes} | others).items()
    }
    files["agents/a.yaml"] = "instructions: Help.\nprocesses: [p]"
    return [
        each.split(": ")[0].removeprefix("processes/")
        for each in found(folder, files)
        if about in each
    ]


@pytest.mark.parametrize(
    ("data", "harm"),
    [
        ("{read: [codes]}", "list them all"),
        ("{write: [codes]}", "add to them"),
        ("{write: [used]}", None),
        ("{enabled: false, read: [codes]}", None),
    ],
)
def test_a_source_of_keys_on_an_agents_list(tmp_path, data, harm):
    warnings = found(tmp_path, {"agents/a.yaml": f"instructions: Help.\ndata: {data}"})
    assert [each.startswith("agents/a.yaml:2:") and harm in each for each in warnings] == [
        True
    ] * bool(harm)


def test_a_collection_that_only_one_agent_guards(tmp_path):
    guarded = "instructions: Help.\ndata: {read: [orders], own_only: [orders]}"
    assert found(tmp_path, {"agents/a.yaml": guarded, "agents/b.yaml": guarded}) == []
    opened = "instructions: Help.\ndata: {read: [orders]}"
    [warning] = found(tmp_path, {"agents/a.yaml": guarded, "agents/b.yaml": opened})
    assert warning.startswith("agents/b.yaml:2: 'orders' is 'own_only' for agent a")


@pytest.mark.parametrize(
    ("nodes", "line"),
    [
        ([MERGE], 2),
        ([GET, stop_if("not nodes.o.found"), MERGE_FOUND], 4),
        ([GET_OWN, MERGE], 3),
        ([GET_OWN, stop_if("nodes.o.found"), MERGE], 4),
        ([GET_OWN, stop_if("not nodes.o.found"), MERGE.replace("input.order", "input.other")], 4),
        ([GET, stop_if("nodes.o.customer == run.customer"), MERGE], 4),
        ([GET, stop_if("nodes.o.customer != input.who"), MERGE], 4),
        (["- for_each: input.orders", "  do:", "  " + MERGE.replace("input.order", "item")], 4),
        ([COUNT], 2),
        ([MERGE_OWN], None),
        ([GET_OWN, stop_if("not nodes.o.found"), MERGE], None),
        ([GET_OWN, "- if: nodes.o.found", "  then:", "  " + MERGE_FOUND], None),
        ([GET, stop_if("not nodes.o.found or nodes.o.customer != run.customer"), MERGE], None),
        ([GET, "- if: nodes.o.value.user == run.customer", "  then:", "  " + MERGE_FOUND], None),
        ([COUNT, stop_if("not nodes.n.incremented")], None),
        ([MERGE.replace("input.order", "run.customer ~ input.order")], None),
        ([CLAIM], None),
    ],
)
def test_a_change_by_a_key_from_the_model(tmp_path, nodes, line):
    assert of_nodes(tmp_path, nodes, "model supplies") == ([f"p.yaml:{line}"] if line else [])


@pytest.mark.parametrize(("given", "places"), [("input.x", ["q.yaml:2"]), ("run.customer", [])])
def test_a_key_is_followed_into_a_subprocess(tmp_path, given, places):
    call = (
        f'- process: {{name: q, input: {{order: "{{{{ {given} }}}}", note: "{{{{ input.y }}}}"}}}}'
    )
    assert of_nodes(tmp_path, [call], "model supplies", q=[MERGE, call]) == places


def test_a_process_that_no_agent_can_start_may_trust_its_input(tmp_path):
    assert found(tmp_path, {"processes/p.yaml": f"nodes:\n{MERGE}"}) == []


PENDING = stop_if("nodes.o.value.paid")
WON = stop_if("not nodes.c.claimed")


@pytest.mark.parametrize(
    ("nodes", "line"),
    [
        ([GET, PENDING, MERGE], 4),
        ([GET, MERGE.replace("a: 1", 'a: "{{ nodes.o.value.a + 1 }}"')], 3),
        ([GET, PENDING, "- transaction:", f"  {MERGE}"], 5),
        ([CLAIM.replace("input.order", "input.event"), WON, GET, PENDING, MERGE], 6),
        (["- transaction:", f"  {GET}", f"  {PENDING}", f"  {MERGE}"], None),
        (
            [GET, PENDING, MERGE.replace("value:", 'if_version: "{{ nodes.o.version }}", value:')],
            None,
        ),
        ([GET, PENDING, CLAIM, WON, MERGE], None),
        ([GET, MERGE], None),
        ([GET.replace("orders", "prices"), PENDING, MERGE], None),
    ],
)
def test_a_read_and_a_write_outside_a_transaction(tmp_path, nodes, line):
    assert of_nodes(tmp_path, nodes, "'transaction'") == ([f"p.yaml:{line}"] if line else [])


@pytest.mark.parametrize(
    ("body", "warns"),
    [
        (SEND, True),
        (f"{{if: item, then: [{SEND}]}}", True),
        ("process: {name: q}", True),
        (f"{{{SEND}, on_error: continue}}", False),
        (f"{{if: item, then: [{SEND}], on_error: continue}}", False),
        ("{process: {name: q}, on_error: continue}", False),
    ],
)
def test_a_loop_of_sends(tmp_path, body, warns):
    nodes, once = ["- for_each: input.all", "  do:", f"  - {body}"], SEND.replace("item", "1")
    assert of_nodes(tmp_path, nodes, "in a loop", q=[f"- {once}"]) == ["p.yaml:4"] * warns


@pytest.mark.parametrize(
    ("names", "line"),
    [
        (["ordres"], 2),
        (["Orders"], 2),
        (["notes", "note"], 3),
        (["orders", "refunds"], None),
        (["sales_2026", "sales_2027"], None),
    ],
)
def test_a_misspelt_collection(tmp_path, names, line):
    nodes = [f"- data: {{op: count, collection: {name}}}" for name in names]
    assert of_nodes(tmp_path, nodes, "Did you mean") == ([f"p.yaml:{line}"] if line else [])


@pytest.mark.parametrize(
    ("sentence", "cause"),
    [
        ("Prices are in prises.xlsx.", "Did you mean 'prices.xlsx'?"),
        ('See "files/manual.pdf".', "'manual.pdf', which is not in files/."),
        ("Use read_files.", "no tool 'read_files'. Did you mean 'read_file'?"),
        ('Look in "ordrs".', "no collection 'ordrs'. Did you mean 'orders'?"),
        ('Use read_file on files/prices.xlsx, or "Terms of sale.pdf".', None),
        ('An order is in "orders", as {"order": 1}. See https://shop.example/a.pdf.', None),
    ],
)
def test_a_name_in_instructions(tmp_path, sentence, cause):
    agent = f"instructions: |\n  Help.\n  {sentence}\ntools: [read_file]\ndata: {{read: [orders]}}"
    files = {"agents/a.yaml": agent, "files/prices.xlsx": "", "files/legal/Terms of sale.pdf": ""}
    warnings = found(tmp_path, files)
    assert len(warnings) == bool(cause)
    assert all(each.startswith("agents/a.yaml:3:") and cause in each for each in warnings)


def test_a_warning_does_not_change_the_exit_code(tmp_path):
    files = {"agents/a.yaml": "instructions: See manual.pdf."}
    result = deskhand(write_project(tmp_path, files), "check")
    assert result.returncode == 0 and "warning: agents/a.yaml:1: " in result.stderr


@pytest.mark.parametrize(
    "folder",
    [
        "src/deskhand/example/shop",
        "benchmarks/retail/project",
        "benchmarks/shop_eval/clinic/project",
    ],
)
def test_our_own_projects_raise_none(folder):
    assert found_in(ROOT / folder) == []


def test_a_new_project_raises_none(tmp_path):
    scaffold.create(tmp_path)
    assert found_in(tmp_path) == []


@pytest.mark.parametrize("page", ["recipes.md", "transactions.md"])
def test_the_manuals_recipes_raise_none_as_an_agents_tools(tmp_path, page):
    blocks = re.findall(
        r"```yaml\n# (processes/\S+)\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL
    )
    tools = [file[10:-5] for file, text in blocks if text.startswith("description:")]
    agent = {"instructions": "Help.", "processes": tools}
    assert tools and found(tmp_path, dict(blocks) | {"agents/a.yaml": agent}) == []
