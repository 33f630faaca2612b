"""Sets of documents with questions on them, and how well a search answers those."""

import json
import lzma
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

Search = Callable[[str], Awaitable[list[str]]]
"""It gives the ids of documents, best first."""
Engine = Callable[[Mapping[str, str]], AbstractAsyncContextManager[Search]]
"""It indexes Markdown documents, given by their ids."""


@dataclass(frozen=True)
class QuestionSet:
    name: str
    documents: dict[str, str]
    questions: list[tuple[str, set[str]]]
    """Each query comes with the ids of the documents that answer it."""


@dataclass(frozen=True)
class Score:
    in_first_three: float
    unanswered: float
    """For this share of the questions the search gave nothing."""
    search_seconds: float


def read_sets(path: Path) -> list[QuestionSet]:
    """Each line has a `name`, `documents` by id, and `questions` with `query` and `relevant`."""
    with lzma.open(path, "rt", encoding="utf-8", newline="\n") as lines:
        return [
            QuestionSet(
                row["name"],
                row["documents"],
                [(each["query"], set(each["relevant"])) for each in row["questions"]],
            )
            for row in map(json.loads, lines)
        ]


async def score(engine: Engine, given: QuestionSet, most: int | None) -> Score:
    questions = given.questions[:most]
    async with engine(given.documents) as search:
        began = time.perf_counter()
        found = [list(dict.fromkeys(await search(query))) for query, _ in questions]
        took = time.perf_counter() - began
    right = [
        bool(relevant & {*ids[:3]}) for ids, (_, relevant) in zip(found, questions, strict=True)
    ]
    return Score(mean(right), mean(not ids for ids in found), took / len(questions))
