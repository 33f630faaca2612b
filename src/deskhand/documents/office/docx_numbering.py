"""Counts a DOCX's numbered paragraphs. The file holds only the rules, and not the numbers."""

import re
from collections import defaultdict
from xml.etree.ElementTree import Element

from deskhand.documents.office.numerals import numeral
from deskhand.documents.office.package import value, whole_number

_FIRST_NUMERALS = {
    "decimalZero": "01",
    "lowerLetter": "a",
    "upperLetter": "A",
    "lowerRoman": "i",
    "upperRoman": "I",
    "russianLower": "а",
    "russianUpper": "А",
    "thaiLetters": "ก",
    "thaiNumbers": "๑",
}


class _List:
    def __init__(self, instance: Element, definition: Element) -> None:
        self.definition = definition
        levels = (*definition.iterfind("lvl"), *instance.iterfind("lvlOverride/lvl"))
        self.levels = {whole_number(level.get("ilvl"), 0): level for level in levels}
        self.restarts = {
            whole_number(override.get("ilvl"), 0): whole_number(value(override, "startOverride"), 1)
            for override in instance.iterfind("lvlOverride[startOverride]")
        }
        self.starts = {
            depth: whole_number(value(level, "start"), 0) for depth, level in self.levels.items()
        } | self.restarts


class Numbering:
    def __init__(self, root: Element) -> None:
        by_id = {each.get("abstractNumId"): each for each in root.iterfind("abstractNum")}
        by_style = {value(each, "styleLink"): each for each in root.iterfind("*[styleLink]")}
        self._lists = {}
        for instance in root.iterfind("num"):
            if (definition := by_id.get(value(instance, "abstractNumId"))) is not None:
                definition = by_style.get(value(definition, "numStyleLink"), definition)
                self._lists[instance.get("numId")] = _List(instance, definition)
        # Lists with one definition share their counts, unless one of them restarts.
        self._counts: dict[Element, dict[int, int]] = defaultdict(dict)

    def depth_of_style(self, list_id: str, style: str) -> int:
        levels = self._lists[list_id].levels if list_id in self._lists else {}
        return next((n for n, level in levels.items() if value(level, "pStyle", "?") == style), 0)

    def next_label(self, list_id: str, depth: int) -> str:
        """Count one more paragraph, and return what stands before it."""
        found = self._lists.get(list_id)
        if found is None or (level := found.levels.get(depth)) is None:
            return ""
        counts = self._counts[found.definition]
        if found.restarts.pop(depth, None) is not None:
            counts.pop(depth, None)
        counts[depth] = counts.get(depth, found.starts[depth] - 1) + 1
        for other, its_level in found.levels.items():
            if other < depth:
                counts.setdefault(other, found.starts[other])
            elif depth < min(other, whole_number(value(its_level, "lvlRestart"), other)):
                counts.pop(other, None)
        if value(level, "numFmt") == "bullet":
            return "-"

        def write(place: re.Match[str]) -> str:
            shown = int(place[1]) - 1
            kind = value(found.levels.get(shown), ".//numFmt")
            first = "1" if level.find("isLgl") is not None else _FIRST_NUMERALS.get(kind, "1")
            return "" if kind == "none" else numeral(counts.get(shown, 1), first)

        return re.sub(r"%([1-9])", write, value(level, "lvlText")[:200]).strip()
