"""Deskhand's search, on a project that has each document as a file."""

import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from benchmarks.knowledge.sets import Search
from deskhand import Project
from tests.support.projects import write_project

LOCAL_MODELS = {"embeddings": "local", "reranker": "local"}


def lay_out(folder: Path, documents: list[str], settings: Mapping[str, object]) -> None:
    """A file is named by its number, so that its name tells the search nothing."""
    files = {f"files/{number}.md": text.encode() for number, text in enumerate(documents)}
    project = {"name": "bench", "knowledge": {"all": {"files": ["**"], **settings}}}
    agent = {"instructions": "Answer.", "knowledge": ["all"]}
    write_project(folder, {"deskhand.yaml": project, "agents/reader.yaml": agent, **files})


@asynccontextmanager
async def deskhand(documents: Mapping[str, str], **settings: object) -> AsyncIterator[Search]:
    """Search through the tool, so only the passages that an agent would get are counted."""
    ids = list(documents)
    with tempfile.TemporaryDirectory() as folder:
        lay_out(Path(folder), list(documents.values()), settings)
        async with Project.open(folder, env={"DESKHAND_DATABASE_URL": ""}) as project:
            [report] = await project.knowledge.sync()
            if report.model_problems:
                raise SystemExit(" ".join(report.model_problems.values()))

            async def search(query: str) -> list[str]:
                answer = await project.call("reader", "search_knowledge", {"query": query})
                return [ids[int(Path(each["source"]).stem)] for each in answer.value["results"]]

            yield search
