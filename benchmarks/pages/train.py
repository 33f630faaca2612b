"""Train the forest that judges blocks: `python -m benchmarks.pages.train PATH`. Needs lightgbm."""

import argparse
import hashlib
import json
import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import lightgbm
import numpy as np

from benchmarks.pages.labels import block_words, shares_wanted
from benchmarks.pages.scoring import (
    Page,
    f1,
    print_table,
    read_pages,
    without_landmarks,
    without_names,
)
from deskhand.documents import html
from deskhand.documents.html.content import candidates
from deskhand.documents.html.features import describe
from deskhand.documents.html.forest import LEAF_STEP, Forest, Tree
from deskhand.documents.html.layout import Layout
from deskhand.documents.html.page import read_html, read_layout
from deskhand.documents.html.parsing import parse

CREDIT = (
    "Trained on WCXB v1.0, (c) 2026 Murrough Foley, CC BY 4.0, and on the article extraction "
    "benchmark, (c) 2020 Scrapinghub (Zyte), MIT licence. See docs/extraction.md."
)
_TREES = 60
_FOLDS = 4
_BARE_WEIGHT = 0.5
_SHORT_WEIGHT = 0.3
_SHORT_ARTICLE_CHARS = (200, 1200)
_SETTINGS = {
    "objective": "cross_entropy",
    "num_leaves": 16,
    "learning_rate": 0.19,
    "feature_fraction": 0.4,
    "min_sum_hessian_in_leaf": 30,
    "lambda_l2": 50,
    "max_bin": 31,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


@dataclass(frozen=True)
class Example:
    page: Page
    names: list[str]
    features: np.ndarray
    labels: np.ndarray
    weights: np.ndarray


def examples_of(page: Page) -> list[Example]:
    """The page as served, and as an older site would serve it, so that structure has to tell.

    The labelled articles are long. One that is cut short is outweighed by the teasers around it,
    as a news item often is.
    """
    bare = read_layout(parse(without_landmarks(without_names(page)).html))
    versions = [(read_layout(parse(page.html)), 1.0), (bare, _BARE_WEIGHT)]
    if page.kind in ("article", "news"):
        versions.append((_cut_short(page, bare), _SHORT_WEIGHT))
    return [_example(page, layout, weight) for layout, weight in versions if candidates(layout)]


def _example(page: Page, layout: Layout, weight: float) -> Example:
    blocks = candidates(layout)
    columns = describe(layout, blocks)
    features = np.column_stack([np.broadcast_to(c, len(blocks)) for c in columns.values()])
    texts = [block_words(block) for block in blocks]
    sizes = np.array([len(text) for text in texts])
    labels = np.array(shares_wanted(texts, page.text))
    # A wrong word costs a page's F1 more, the shorter its main content is.
    scale = 0.75 * sizes @ labels + 0.25 * sizes.sum() + 20
    return Example(page, list(columns), features, labels, weight * sizes / scale)


def _cut_short(page: Page, layout: Layout) -> Layout:
    blocks = candidates(layout)
    shares = shares_wanted([block_words(block) for block in blocks], page.text)
    wanted = [block for block, share in zip(blocks, shares, strict=True) if share > 0.5]
    room = random.Random(page.id).randrange(*_SHORT_ARTICLE_CHARS)
    before = accumulate([block.chars for block in wanted], initial=0)
    cut = {block.element for block, chars in zip(wanted, before, strict=False) if chars > room}
    return Layout(layout.body.without(cut.__contains__), layout.head)


def train(examples: Sequence[Example]) -> list[Tree]:
    weights = np.concatenate([example.weights for example in examples])
    data = lightgbm.Dataset(
        np.vstack([example.features for example in examples]),
        np.concatenate([example.labels for example in examples]),
        weight=weights / weights.mean(),
    )
    model = lightgbm.train(_SETTINGS, data, _TREES).dump_model()
    return [_tree(tree["tree_structure"], examples[0].names) for tree in model["tree_info"]]


def _tree(node: dict[str, Any], names: list[str]) -> Tree:
    if "leaf_value" in node:
        return round(float(node["leaf_value"]) / LEAF_STEP) * LEAF_STEP
    low, high = _tree(node["left_child"], names), _tree(node["right_child"], names)
    return names[node["split_feature"]], round(node["threshold"], 4), low, high


def fold_of(page: Page) -> int:
    """All of a site's pages are in one fold, so that its template is never learnt and tested."""
    site = urlsplit(page.url).netloc.removeprefix("www.") or page.id
    return int(hashlib.sha1(site.encode()).hexdigest(), 16) % _FOLDS


def cross_validate(pages: list[Page], examples: list[Example]) -> None:
    forests = [
        Forest(train([example for example in examples if fold_of(example.page) != fold]))
        for fold in range(_FOLDS)
    ]
    scores = {
        name: [f1(read_html(p.html, p.url, forests[fold_of(p)]).markdown, p.text) for p in version]
        for name, version in (("as served", pages), ("no names", map(without_names, pages)))
    }
    print_table("F1, cross-validated by site", pages, scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="the labelled pages, as .jsonl.xz")
    parser.add_argument("--validate", action="store_true", help="cross-validate; write nothing")
    arguments = parser.parse_args()
    pages = [page for page in read_pages(arguments.path) if not page.is_held_out]
    examples = [example for page in pages for example in examples_of(page)]
    if arguments.validate:
        cross_validate(pages, examples)
        return
    trees = ",\n".join(json.dumps(tree, separators=(",", ":")) for tree in train(examples))
    target = Path(html.__file__).with_name("forest.json")
    target.write_text(f'{{"credit":{json.dumps(CREDIT)},"trees":[\n{trees}\n]}}\n')
    print(f"Wrote {target}, from {len(pages)} pages.")


if __name__ == "__main__":
    main()
