"""Train the forest that judges blocks: `python -m benchmarks.pages.train PATH`. Needs lightgbm."""

import argparse
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import lightgbm
import numpy as np

from benchmarks.pages.labels import block_words, shares_wanted
from benchmarks.pages.scoring import Page, f1, print_table, read_pages, without_names
from deskhand.documents import html
from deskhand.documents.html.content import candidates
from deskhand.documents.html.features import describe
from deskhand.documents.html.forest import MOST_LEAVES, Forest, Tree
from deskhand.documents.html.page import read_html, read_layout
from deskhand.documents.html.parsing import parse

CREDIT = (
    "Trained on WCXB v1.0, (c) 2026 Murrough Foley, CC BY 4.0, and on the article extraction "
    "benchmark, (c) 2020 Scrapinghub (Zyte), MIT licence. See docs/extraction.md."
)
_TREES = 130
_FOLDS = 4
_NAMELESS_WEIGHT = 0.5
_SETTINGS = {
    "objective": "cross_entropy",
    "num_leaves": MOST_LEAVES,
    "learning_rate": 0.17,
    "extra_trees": True,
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
    """The page with and without its class names, so that the forest does not lean on them."""
    examples = []
    for version, weight in ((page, 1.0), (without_names(page), _NAMELESS_WEIGHT)):
        layout = read_layout(parse(version.html))
        if blocks := candidates(layout):
            columns = describe(layout, blocks)
            features = np.column_stack([np.broadcast_to(c, len(blocks)) for c in columns.values()])
            texts = [block_words(block) for block in blocks]
            sizes = np.array([len(text) for text in texts])
            labels = np.array(shares_wanted(texts, page.text))
            weights = weight * sizes / (sizes.sum() + 20)
            examples.append(Example(page, list(columns), features, labels, weights))
    return examples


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
        return round(float(node["leaf_value"]), 3)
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
