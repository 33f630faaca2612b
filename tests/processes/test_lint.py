import pytest

from deskhand.errors import InvalidProject
from deskhand.project.review import review
from tests.support.projects import write_project


async def mistakes(folder, process):
    files = {"agents/writer.yaml": "instructions: Write.", "processes/p.yaml": process}
    with pytest.raises(InvalidProject) as caught:
        await review(write_project(folder, files))
    return [(problem.line, problem.message) for problem in caught.value.problems]


def assert_found(found, expected):
    assert [line for line, _ in found] == [line for line, _ in expected]
    for (_, message), (_, cause) in zip(found, expected, strict=True):
        assert cause in message


async def test_wrong_nodes_and_unknown_names_are_found_together(tmp_path):
    process = """\
        trigger: {schedule: {cron: "0 9 31 2 *", timezone: Europe/Pariss}}
        nodes:
          - dta: {op: get}
          - data: {op: set, collection: c, key: k}
          - if: input.a
            then:
              - agent: {name: writter, message: Hi}
              - function: {name: price}
          - {wait: 10, id: a}
          - {stop: 1, fail: no}
        """
    expected = [(1, "ever comes"), (1, "Europe/Paris'"), (3, "Did you mean 'data'?")]
    expected += [(4, "needs: value"), (7, "Did you mean 'writer'?"), (8, "no function 'price'")]
    expected += [(9, "not a duration"), (10, "both stop and fail")]
    assert_found(await mistakes(tmp_path, process), expected)


async def test_a_template_may_name_only_what_has_run(tmp_path):
    process = """\
        nodes:
          - {id: first, wait: "{{ nodes.later.until }}"}
          - if: nodes.frist
            then: [{id: yes_, wait: 1s}]
            else: [stop: "{{ nodes['yes_'] }}"]
          - {id: later, fail: "{{ item }}"}
          - {id: later, fail: "{{ input. }}"}
          - for_each: range(3)
            do: [stop: "{{ [item, run.id, nodes.yes_] }}"]
        output: "{{ inputs.a }}"
        """
    expected = [(2, "has not run"), (3, "Did you mean 'first'?"), (5, "has not run")]
    expected += [(6, "only inside"), (7, "Another node"), (7, "not valid"), (10, "'input'?")]
    assert_found(await mistakes(tmp_path, process), expected)


async def test_check_warns_of_a_customer_from_the_model_and_of_a_displaced_tool(tmp_path):
    files = {
        "agents/a.yaml": "instructions: Help.\ndata: {read: [c]}\nprocesses: [datastore_get]",
        "processes/datastore_get.yaml": """\
            trigger: {webhook: {secret: written-out}}
            nodes:
              - data: {op: set, collection: c, key: k, value: 1, customer: "{{ input.who }}"}
            """,
    }
    warnings = (await review(write_project(tmp_path, files))).warnings
    expected = [(3, "built-in tool"), (1, "written out"), (3, "run.customer")]
    assert_found([(warning.line, warning.message) for warning in warnings], expected)
