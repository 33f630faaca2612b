"""One knowledge as its page shows it: what the draft holds, and what of that is not live."""

from dataclasses import dataclass

from deskhand.config.definition import Definition
from deskhand.config.nodes import walk
from deskhand.knowledge import Knowledge
from deskhand.knowledge.corpus import SourceStatus
from deskhand.knowledge.site_table import SiteState


@dataclass(frozen=True)
class FileRow:
    path: str
    status: SourceStatus | None
    """It is None until the file has been indexed."""
    change: str
    """This is `added`, `changed`, `removed` or nothing, from the live publication to the draft."""
    also_in: list[str]


@dataclass(frozen=True)
class SiteRow:
    written: str
    state: SiteState
    pages: list[str]
    change: str


@dataclass(frozen=True)
class KnowledgeSummary:
    files: list[FileRow]
    sites: list[SiteRow]
    unmatched: list[str]
    """These name a file that is not there."""
    is_unpublished: bool

    @classmethod
    async def of(cls, name: str, draft: Knowledge, live: Knowledge) -> "KnowledgeSummary":
        files, sites = await _files(name, draft, live), await _sites(name, draft, live)
        held = [row.path for row in files if row.change != "removed"]
        unmatched = [each for each in draft.settings[name].unmatched(held) if "*" not in each]
        differs = draft.settings[name] != live.settings.get(name)
        return cls(files, sites, unmatched, differs or any(row.change for row in files))

    @property
    def has_unindexed_files(self) -> bool:
        return any(row.status is None and row.change != "removed" for row in self.files)


def agents_with(name: str, draft: Definition, live: Definition) -> dict[str, str]:
    """Return the agents that have a knowledge in either version, each with its change."""
    new, old = (
        {agent: "" for agent, settings in version.agents.items() if name in settings.knowledge}
        for version in (draft, live)
    )
    return _changes(old, new)


def is_in_use(name: str, definition: Definition) -> bool:
    """Say whether an agent or a process names a knowledge."""
    nodes = (node for each in definition.processes.values() for _, node in walk(each.nodes))
    in_a_process = any(node.knowledge and node.knowledge.name == name for node in nodes)
    return in_a_process or any(name in agent.knowledge for agent in definition.agents.values())


def _changes(old: dict[str, str], new: dict[str, str]) -> dict[str, str]:
    def change(key: str) -> str:
        if key not in old or key not in new:
            return "added" if key in new else "removed"
        return "" if old[key] == new[key] else "changed"

    return {key: change(key) for key in new | old}


async def _files(name: str, draft: Knowledge, live: Knowledge) -> list[FileRow]:
    """List first the files that failed, and then those that are not published."""
    now = await draft.indexed_so_far(name)
    published = await live.indexed_so_far(name) if name in live.settings else []
    new, old = (
        {source.name: source.document for source, _ in listed if not source.is_page}
        for listed in (now, published)
    )
    statuses = {source.name: status for source, status in now}
    others = {other: settings for other, settings in draft.settings.items() if other != name}
    rows = [
        FileRow(
            path, statuses.get(path), change, [n for n, s in others.items() if s.holds_file(path)]
        )
        for path, change in _changes(old, new).items()
    ]
    return sorted(rows, key=lambda row: (not (row.status and row.status.error), not row.change))


async def _sites(name: str, draft: Knowledge, live: Knowledge) -> list[SiteRow]:
    new, old = (
        dict.fromkeys(version.settings[name].sites if name in version.settings else [], "")
        for version in (draft, live)
    )
    return [
        SiteRow(written, *await draft.site_contents(written), change)
        for written, change in _changes(old, new).items()
    ]
