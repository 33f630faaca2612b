"""Today's surface holds all of the released one, and asks for nothing more."""

import json
from pathlib import Path

from deskhand import Project
from tests.released.surface import describe

RELEASED = json.loads((Path(__file__).parent / "surface.json").read_text())
# These were released as plain values, which they still take. Each may now be a section too.
ALSO_A_SECTION = {".nodes.*.wait"}


def breaks(old, new):
    """List what is gone, and what has become required where an old caller would omit it."""
    old_names, new_names = ({fact.removesuffix("!") for fact in facts} for facts in (old, new))
    required = {fact.removesuffix("!") for fact in set(new) - set(old) if fact.endswith("!")}
    # A new optional section may have required keys of its own.
    known = {*old_names, "", "body"} - ALSO_A_SECTION
    demanded = [name for name in required if name.rpartition(".")[0].removesuffix(".*") in known]
    return [f"{name} is gone" for name in old_names - new_names] + [
        f"{name} is required" for name in demanded
    ]


def test_a_removal_or_a_new_demand_is_a_break_and_an_addition_is_not():
    assert breaks(["a!", "b"], ["a", "b", "c", ".new", ".new.key!"]) == []
    assert breaks(["a", "b"], ["a!"]) == ["b is gone", "a is required"]
    assert breaks([".old"], [".old", ".old.key!"]) == [".old.key is required"]


async def test_the_surface_is_a_superset_of_the_released_one(server, folder):
    http, token = server.client(), {"Authorization": f"Bearer {server.admin_token}"}
    openapi, metrics = http.get("/openapi.json").json(), http.get("/metrics", headers=token).text
    async with Project.open(folder) as project:
        today = describe(openapi, metrics, project)
    broken = {
        name: breaks(facts.split(), today[kind][name]) if name in today[kind] else ["it is gone"]
        for kind, entries in RELEASED.items()
        for name, facts in entries.items()
    }
    assert {name: found for name, found in broken.items() if found} == {}
