"""Keeps a spreadsheet from running a cell, with an apostrophe that an import takes off again."""

import re

# Where the list separator is a semicolon, Excel starts a cell after each one and after each line
# break, even inside quotes. Text that has apostrophes there already gets one more.
_CELL_START = r"(?<![^;\r\n])"
_FORMULA = r"""(?=['" \t\xa0]*+[=+\-@＝＋－＠]|'*+\t)"""
_UNSAFE = re.compile(rf"{_CELL_START}{_FORMULA}|\A(?='*+\r)")
_ESCAPE = re.compile(rf"{_CELL_START}'{_FORMULA}|\A'(?='*+\r)")


def escape(text: str) -> str:
    return _UNSAFE.sub("'", text)


def unescape(text: str) -> str:
    return _ESCAPE.sub("", text) if "'" in text else text
