"""python -m benchmarks.knowledge PATH

PATH is a .jsonl.xz file with sets of documents and questions (see sets.py).
"""

import argparse
import asyncio
import lzma
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from benchmarks.knowledge import ours, peers
from benchmarks.knowledge.model_peers import with_models
from benchmarks.knowledge.scale import print_scale
from benchmarks.knowledge.sets import Engine, QuestionSet, read_sets, score
from tests.support.postgres import Cluster, find_binaries

ENGINES: dict[str, Engine] = {
    "BM25 on stems": partial(peers.bm25, peers.stems),
    "BM25 on 4-grams": partial(peers.bm25, peers.four_grams),
    "Deskhand, no model": ours.deskhand,
}
WITH_MODELS: dict[str, Engine] = {
    "Vectors alone": partial(with_models, "vectors"),
    "Both, fused by rank": partial(with_models, "fused"),
    "Those, reranked": partial(with_models, "reranked"),
    "Deskhand, embeddings": partial(ours.deskhand, embeddings="local"),
    "Deskhand, both models": partial(ours.deskhand, **ours.LOCAL_MODELS),
}


async def print_quality(sets: Sequence[QuestionSet], most: int | None, models: bool) -> None:
    print("The right document is in the first three (nothing is given; ms a search)")
    print(f"{'':24}" + "".join(f"{each.name:>20}" for each in sets))
    for name, engine in (ENGINES | WITH_MODELS if models else ENGINES).items():
        scores = [await score(engine, each, most) for each in sets]
        cells = [
            f"{s.in_first_three:.1%} ({s.unanswered:.0%}; {1000 * s.search_seconds:.0f})"
            for s in scores
        ]
        print(f"{name:24}" + "".join(f"{cell:>20}" for cell in cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.knowledge", description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--part", choices=["quality", "sqlite", "postgresql"], help="only this")
    parser.add_argument(
        "--only", default="", metavar="NAME", help="the sets with this in their name"
    )
    parser.add_argument("--limit", type=int, help="this many questions of each set")
    parser.add_argument("--passages", type=int, default=50_000, help="for the databases' parts")
    parser.add_argument("--models", action="store_true", help="with the local models: slow")
    given = parser.parse_args()
    try:
        sets = [each for each in read_sets(given.path) if given.only in each.name]
    except (OSError, EOFError, ValueError, KeyError, lzma.LZMAError) as error:
        parser.error(f"cannot read sets from {given.path}: {error}")
    if not sets:
        parser.error(f"no such sets in {given.path}")
    if given.part in (None, "quality"):
        asyncio.run(print_quality(sets, given.limit, given.models))
    if given.part in (None, "sqlite"):
        print("SQLite")
        asyncio.run(print_scale(sets, given.passages, "", given.models))
    if given.part in (None, "postgresql"):
        print("PostgreSQL")
        with Cluster(find_binaries()) as cluster:
            asyncio.run(print_scale(sets, given.passages, cluster.new_database(), given.models))


if __name__ == "__main__":
    main()
