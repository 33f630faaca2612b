from contextlib import nullcontext

import pytest
from ruamel.yaml import YAML

from tests.support.projects import write_file


@pytest.mark.parametrize("sandbox", [None, "trial"])
async def test_a_saved_conversation_passes_as_saved_and_fails_once_broken(shop, folder, sandbox):
    for key, customer in (("1001", "anna"), ("1002", "anna"), ("1003", "boris")):
        await shop.records.set("orders", key, {"status": "new", "total": 450}, customer=customer)
    await shop.records.set("codes", "TEA", {})
    await shop.records.set("codes", "OLD", {})
    await shop.records.claim("used", "OLD", {}, customer="boris")
    said = ["Where 1001", "Where 1003", "List", "Use tea", "Use tea", "Use old", "Use none"]
    said += ["Call 555", "no: {a} # ชา\n- b", "Cancel 1001", "yes"]
    async with shop.sandbox(sandbox) if sandbox else nullcontext(shop) as place:
        for text in said:
            await place.chat("support", text, customer="anna", conversation="c")
        [run] = await place.runs.approvals()
        # Outside a sandbox, an approved run would really make its request.
        await place.runs.answer(run.id, True) if sandbox else await place.runs.cancel(run.id)
        await place.chat("support", "Where 1001", customer="anna", conversation="c")

    text = await shop.scenarios.draft_from("c", sandbox=sandbox)
    drafted = YAML(typ="safe").load(text)
    first = {"value": {"status": "new", "total": 450}, "customer": "anna"}
    assert drafted["records"]["orders"] == {"1001": first, "1002": first}
    assert drafted["steps"][0]["reply"] == {"has": ["450"]}
    assert ({"approve": True} in drafted["steps"]) == bool(sandbox)
    shop.draft_files.add("scenarios", "saved", text)
    [result] = (await shop.scenarios.test()).results
    assert result.shown.failures == [], text

    agent = folder / "agents/support.yaml"
    write_file(agent, agent.read_text().replace("[leads, used]", "[leads]"))
    assert (await shop.scenarios.test()).failed


async def test_a_draft_expects_nothing_from_beyond_a_wait(shop, folder):
    nodes = [{"wait": "1h"}, {"data": {"op": "set", "collection": "a", "key": "k", "value": 1}}]
    write_file(folder / "processes/cancel.yaml", {"nodes": nodes})
    async with shop.sandbox("trial") as trial:
        await trial.chat("support", "Cancel 1", conversation="c")
        await trial.advance("2h")
        assert await trial.records.get("a", "k")
    shop.draft_files.add(
        "scenarios", "saved", await shop.scenarios.draft_from("c", sandbox="trial")
    )
    assert (await shop.scenarios.test()).failed == []
