import pytest

from deskhand.config import nodes
from deskhand.config.document import Document
from deskhand.config.secrets import Masks
from deskhand.project import references
from deskhand.project.draft_check import check, check_change
from deskhand.server.console import palette

FILES = {
    "deskhand.yaml": b"name: shop\nknowledge: {help: {files: '**'}}\n"
    b"channels:\n  widget:\n    agent: support  # On the site\n    origins: ['https://a.test']\n",
    "agents/support.yaml": b"instructions: Hi\nfunctions:\n  - total\nprocesses: ['pay']\n",
    "functions/total.py": b"def total(total: int):\n    return total and sum([total])\n",
    "processes/pay.yaml": b"nodes:\n  - agent: {name: support, message: support}\n"
    b"  - transaction: [function: {name: total, args: {total: 1}}]\n",
    "scenarios/s.yaml": b"agent: support\nsteps:\n  - {say: pay, calls: [tool: [pay, total]]}\n"
    b"  - run: {process: pay}\n",
}
NESTED = """\
nodes:
- if: input.a
  then:
      - for_each: input.b
        do:
          - wait: 1m

          # Later
          - fail: |
              - Not a node
- wait: 2m
output: done
"""


def inserted(kind, text, line):
    found = palette.insertion(kind, text, line, check(FILES), "new")
    lines = text.split("\n")
    return "\n".join([*lines[: found.below], found.text, *lines[found.below :]])


def test_the_palette_has_a_valid_node_of_every_kind():
    assert palette.KINDS == nodes._KINDS
    text = "nodes:\n"
    for kind in (*palette.KINDS, "data"):
        text = inserted(kind, text, text.count("\n"))
    draft, refusals = check_change(FILES, "processes/new.yaml", text.encode())
    assert refusals == []
    kinds = [node.kind for node in draft.definition.processes["new"].nodes]
    assert kinds == [*palette.KINDS, "data"]


def test_a_node_goes_after_the_one_at_the_cursor():
    inner = (0, "then", 0, "do")
    places = [(0,), (1,), (0, "then", 0), (0, "then", 1), (*inner, 0), *[(*inner, 1)] * 3]
    places += [(*inner, 2), (*inner, 2), (2,), (2,), (2,)]
    for line, place in enumerate(places):
        document = Document("", inserted("stop", NESTED, line))
        assert document.at("nodes", *place) == {"stop": {"done": True}}, line


@pytest.mark.parametrize("old", ["agents/support.yaml", "processes/pay.yaml", "functions/total.py"])
def test_a_rename_leaves_a_valid_draft_and_is_undone_by_another(old):
    new = old.replace(references.name_of(old), "итог")
    files = FILES | references.renamed(old, new, FILES)
    del files[old]
    assert check(files).mistakes == []
    files |= references.renamed(new, old, files)
    del files[new]
    assert files == FILES | {"agents/support.yaml": files["agents/support.yaml"]}


@pytest.mark.parametrize(
    "line",
    [
        "token: s3cret",
        "verify_token: &a 's3cret'  # Ours",
        "app_secret: >-\n  s3cret",
        "env: {CRM_TOKEN: s3cret, a: b}",
        "Authorization: Bearer s3cret",
        "# password: s3cret",
    ],
)
@pytest.mark.parametrize("rest", ["", "broken: ["])
def test_a_secret_is_masked_in_a_valid_file_and_in_a_broken_one(line, rest):
    text = f"{line}\nsecret: ${{SECRET}}\ndaily_tokens: 500\n{rest}"
    masks = Masks("deskhand.yaml", text)
    assert "s3cret" not in masks.text and "${SECRET}\ndaily_tokens: 500" in masks.text
    assert masks.restored(masks.text) == text
