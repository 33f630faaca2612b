"""Evaluate boosted decision trees quickly in plain Python.

One large integer has a bit for every leaf of every tree. Each feature's value clears the leaves
that it rules out, and when all have done so, one leaf of each tree is left.
"""

import json
import math
import struct
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import repeat
from operator import and_, getitem
from typing import TypeAlias

MOST_LEAVES = 16

Tree: TypeAlias = "float | tuple[str, float, Tree, Tree]"
"""A tree is a leaf's log-odds, or a feature, a threshold, and trees for "at most" and "above"."""
FeatureColumns = Mapping[str, Sequence[float] | float]
"""Each feature has a value for each row, or one for them all."""


class Forest:
    def __init__(self, trees: Sequence[Tree]) -> None:
        self._leaves: list[dict[int, float]] = []
        self._splits: defaultdict[str, list[tuple[float, int, int]]] = defaultdict(list)
        self._all = 0
        for tree in trees:
            self._leaves.append({})
            self._all |= self._add(tree)
        self._by_tree = struct.Struct(f"<{len(trees)}H")
        self._steps = {name: self._steps_of(splits) for name, splits in self._splits.items()}

    def chances(self, columns: FeatureColumns, rows: int) -> list[float]:
        common = self._all
        varying = []
        for name, (thresholds, possible) in self._steps.items():
            column = columns[name]
            if isinstance(column, int | float):
                common &= possible[bisect_left(thresholds, column)]
            else:
                steps = map(bisect_left, repeat(thresholds), column)
                varying.append(map(possible.__getitem__, steps))
        left: Iterable[int] = repeat(common, rows)
        for allowed in varying:
            left = map(and_, left, allowed)
        unpack, size = self._by_tree.unpack, self._by_tree.size
        reached = (unpack(bits.to_bytes(size, "little")) for bits in left)
        return [1 / (1 + math.exp(-sum(map(getitem, self._leaves, each)))) for each in reached]

    def _add(self, tree: Tree) -> int:
        """Number the leaves of a branch of the last tree, and give their bits."""
        if isinstance(tree, int | float):
            leaves = self._leaves[-1]
            bit = 1 << len(leaves)
            leaves[bit] = tree
            return bit << MOST_LEAVES * (len(self._leaves) - 1)
        name, threshold, at_most, above = tree
        low, high = self._add(at_most), self._add(above)
        self._splits[name].append((threshold, low, high))
        return low | high

    def _steps_of(self, splits: list[tuple[float, int, int]]) -> tuple[list[float], list[int]]:
        """Return a feature's thresholds, and the leaves that stay possible between each two."""
        thresholds = sorted({threshold for threshold, _, _ in splits})
        possible = []
        for value in [*thresholds, math.inf]:
            ruled_out = 0
            for threshold, low, high in splits:
                ruled_out |= high if value <= threshold else low
            possible.append(self._all & ~ruled_out)
        return thresholds, possible


@cache
def shipped_forest() -> Forest:
    text = files("deskhand.documents.html").joinpath("forest.json").read_text(encoding="utf-8")
    return Forest(json.loads(text)["trees"])
