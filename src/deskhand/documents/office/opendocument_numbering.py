"""Counts the numbered items and headings of an OpenDocument file."""

from xml.etree.ElementTree import Element

from deskhand.documents.office.numerals import numeral
from deskhand.documents.office.package import whole_number


class Counter:
    """The counts of one list, or of the headings. Levels count from 1."""

    def __init__(self) -> None:
        self._counts: dict[int, int] = {}

    def next_label(self, style: Element | None, level: int, start: str | None) -> str:
        rules = {
            whole_number(each.get("level"), 0): each for each in ([] if style is None else style)
        }
        if (rule := rules.get(level)) is None or rule.get("num-format") is None:
            return "-"
        counts = self._counts = {n: count for n, count in self._counts.items() if n <= level}
        following = (
            counts[level] + 1 if level in counts else whole_number(rule.get("start-value"), 1)
        )
        counts[level] = whole_number(start, following)
        first = max(level - whole_number(rule.get("display-levels"), 1), 0) + 1
        numbers = []
        for shown in sorted(n for n in rules if first <= n <= level):
            count = counts.setdefault(shown, whole_number(rules[shown].get("start-value"), 1))
            # Other alphabets are named by their first letters, as in "а, б, .., аа".
            if kind := rules[shown].get("num-format", "").split(",")[0]:
                numbers.append(numeral(count, kind))
        return (
            f"{rule.get('num-prefix', '')}{'.'.join(numbers)}{rule.get('num-suffix', '')}".strip()
        )
