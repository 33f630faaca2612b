import asyncio

from deskhand import Project, background
from deskhand.errors import ScenariosFailed
from deskhand.project.scenarios import scenarios
from tests.support.model_server import Slow
from tests.support.projects import deskhand, refused, write_file


def expecting(word, **more):
    return {"agent": "support", "steps": [{"say": "Hi", "reply": {"has": word}}], **more}


async def test_a_failure_refuses_a_publication_and_a_skip_is_recorded(folder, database_url, clock):
    env = {"DESKHAND_DATABASE_URL": database_url}
    write_file(folder / "scenarios/a.yaml", expecting("bye"))
    write_file(folder / "scenarios/b.yaml", expecting("bye", gate=False))
    async with Project.open(folder, env=env, clock=clock) as shop:
        for publish in (shop.publish, shop.publish_if_first):
            with refused("scenarios_failed", "failed: a. "):
                await shop.scenarios.start_publishing(publish)
        assert [each.name for each in await shop.scenarios.refusals()] == ["a"]
        await shop.publish(skip_tests=True)
        write_file(folder / "scenarios/a.yaml", expecting("hello"))
        assert await shop.scenarios.refusals() == []
        await shop.publish()
        assert [each.tests for each in await shop.publications()] == [
            {"passed": 1, "skipped": False},
            {"passed": 0, "skipped": True},
        ]
        async with Project.connect("shop", env=env) as replica:
            [listed], _ = await replica.scenarios.listing()
            assert listed.last.result.passed
            await shop.erase_customer("anyone")
            assert await replica.scenarios.listing() == ([], [])


async def test_a_draft_that_changes_during_its_test_is_not_published(shop, folder, model):
    write_file(folder / "scenarios/a.yaml", expecting("hello"))
    model.will(lambda _: write_file(folder / "files/new.txt", "Untested") or "Hello.")
    with refused("version_conflict", "changed while"):
        await shop.publish()
    assert await shop.publications() == []


async def test_a_slow_gate_goes_on_in_the_background(shop, folder, model, monkeypatch):
    monkeypatch.setattr(scenarios, "_PUBLISH_WAIT_SECONDS", 0)
    write_file(folder / "scenarios/a.yaml", expecting("hello"))
    for reply, code, count in (("No.", "scenarios_failed", 0), ("Hello.", None, 1)):
        model.will(Slow(0.2, reply))
        assert await shop.scenarios.start_publishing(shop.publish) is None
        with refused("version_conflict", "already"):
            await shop.scenarios.start()
        while (job := await shop.scenarios.job()).running:
            await asyncio.sleep(0.02)
        assert (job.error and job.error["code"], len(await shop.publications())) == (code, count)


def test_a_folder_of_other_yaml_stops_nothing_but_a_broken_scenario_does(folder):
    write_file(folder / "scenarios/plan 2027.yaml", "title: Sales\nsteps: [grow, {hire: 2}]")
    for command in ("check", "publish"):
        done = deskhand(folder, command)
        assert (done.returncode, "not a scenario" in done.stderr) == (0, True), done
    assert deskhand(folder, "test").returncode == 2
    write_file(folder / "scenarios/a.yaml", "agent: support\nstep: [{say: Hi}]")
    assert [deskhand(folder, each).returncode for each in ("check", "publish")] == [2, 2]
    assert deskhand(folder, "publish", "--skip-tests").returncode == 0
    assert "(scenarios: skipped)" in deskhand(folder, "publications").stdout


async def test_a_refusal_is_kept_when_the_request_that_began_it_has_gone(shop):
    began, go_on = asyncio.Event(), asyncio.Event()

    async def publish():
        began.set()
        await go_on.wait()
        raise ScenariosFailed("They failed.")

    request = asyncio.create_task(shop.scenarios.start_publishing(publish))
    await began.wait()
    await background.stop(request)
    go_on.set()
    while (job := await shop.scenarios.job()).running:
        await asyncio.sleep(0.01)
    assert job.error["code"] == "scenarios_failed"


async def test_a_result_is_outdated_by_a_change_to_a_file(shop, folder):
    write_file(folder / "scenarios/a.yaml", expecting("bye"))
    await shop.scenarios.test()
    assert len(await shop.scenarios.refusals()) == 1
    write_file(folder / "files/prices.md", "Tea is $4.")
    assert await shop.scenarios.refusals() == []


async def test_a_scenario_that_is_not_played_or_cannot_fail_is_warned_of(shop, folder, caplog):
    write_file(folder / "scenarios/refunds/late/a.yaml", expecting("bye"))
    write_file(folder / "scenarios/refunds/notes.yaml", "title: Ours")
    write_file(
        folder / "scenarios/b.yaml", expecting("hello", then={"records": {"lead": {"1": None}}})
    )
    (folder / "scenarios/gone.yaml").symlink_to(folder / "nowhere")
    assert (await shop.publish()).tests["passed"] == 1
    misspelt, nested = (each for each in caplog.messages if each.startswith("scenarios/"))
    assert "Did you mean 'leads'?" in misspelt
    assert nested.startswith("scenarios/refunds/late/a.yaml:1: A scenario in a folder")
