"""Evaluate boosted decision trees quickly in plain Python.

One large integer has a bit for every leaf of every tree. Each feature's value clears the leaves
that it rules out, and when all have done so, one leaf of each tree is left. Their values are
added up one binary digit at a time, by counting the leaves that are left and have that digit.
"""

import json
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import repeat
from operator import add, and_, mul
from typing import TypeAlias

LEAF_STEP = 1 / 64
"""A leaf's value is rounded to a multiple of this."""

Tree: TypeAlias = "float | tuple[str, float, Tree, Tree]"
"""A tree is a leaf's log-odds, or a feature, a threshold, and trees for "at most" and "above"."""
FeatureColumns = Mapping[str, Sequence[float] | float]
"""Each feature has a value for each row, or one for them all."""


class Forest:
    def __init__(self, trees: Sequence[Tree]) -> None:
        self._leaves: list[int] = []
        """Each leaf's value is held in steps above the lowest leaf of its tree."""
        self._least = 0.0
        self._splits: defaultdict[str, list[tuple[float, int, int]]] = defaultdict(list)
        for tree in trees:
            first = len(self._leaves)
            self._add(tree)
            lowest = min(self._leaves[first:])
            self._leaves[first:] = [value - lowest for value in self._leaves[first:]]
            self._least += lowest * LEAF_STEP
        self._all = (1 << len(self._leaves)) - 1
        self._digits = [
            sum([(value >> digit & 1) << leaf for leaf, value in enumerate(self._leaves)])
            for digit in range(max(self._leaves).bit_length())
        ]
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
        reached = list(left)
        counts = [map(int.bit_count, map(digit.__and__, reached)) for digit in self._digits]
        sums: Iterable[int] = repeat(0, rows)
        for count in reversed(counts):
            sums = map(add, map(mul, sums, repeat(2)), count)
        return [1 / (1 + math.exp(-self._least - total * LEAF_STEP)) for total in sums]

    def _add(self, tree: Tree) -> int:
        """Number the leaves of a branch, and give their bits."""
        if isinstance(tree, int | float):
            self._leaves.append(round(tree / LEAF_STEP))
            return 1 << len(self._leaves) - 1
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
