"""A long-lived server keeps only the versions that it has used lately."""

from deskhand import Project
from deskhand.project import runtimes
from tests.support.projects import write_project


async def test_a_dropped_version_is_built_again_for_its_run(migrated_folder, monkeypatch):
    monkeypatch.setattr(runtimes, "_KEPT_RUNTIMES", 2)
    write_project(migrated_folder, {})
    async with Project.open(migrated_folder, published=True) as shop:
        runs, built = [], []
        for number in range(3):
            write_project(migrated_folder, {"processes/say.yaml": {"nodes": [{"stop": number}]}})
            await shop.publish()
            runs.append(await shop.runs.get(await shop.runs.enqueue("say")))
            built.append(await shop.definition(of=runs[-1]))
            # The first version stays in use, so the second is the one to go.
            assert await shop.definition(of=runs[0]) is built[0]
        assert list(shop._runtimes._by_snapshot) == [runs[2].snapshot, runs[0].snapshot]
        assert (await shop.runs.settle(runs[1].id)).output == 1
