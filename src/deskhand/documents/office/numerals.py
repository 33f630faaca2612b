"""Writes the number of a list's item in the numerals that the document asks for."""

import string

_LATIN = string.ascii_lowercase
_RUSSIAN = "абвгдежзиклмнопрстуфхцчшщыэюя"
_THAI = "กขคงจฉชซฌญฎฏฐฑฒณดตถทธนบปผฝพฟภมยรลวศษสหฬอฮ"
_THAI_DIGITS = str.maketrans(string.digits, "๐๑๒๓๔๕๖๗๘๙")
_ROMAN = dict(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        ("m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"),
        strict=True,
    )
)
_ALPHABETS = {"a": _LATIN, "A": _LATIN.upper(), "а": _RUSSIAN, "А": _RUSSIAN.upper(), "ก": _THAI}
_LARGEST_IN_LETTERS = 3999


def numeral(number: int, first: str) -> str:
    """`first` is how the list writes 1. Numerals that are not known here become digits."""
    if first == "๑":
        return str(number).translate(_THAI_DIGITS)
    if first == "01":
        return f"{number:02}"
    if not 0 < number <= _LARGEST_IN_LETTERS:
        return str(number)
    if alphabet := _ALPHABETS.get(first):
        rounds, place = divmod(number - 1, len(alphabet))
        return alphabet[place] * (rounds + 1)
    if first not in ("i", "I"):
        return str(number)
    roman = ""
    for worth, letters in _ROMAN.items():
        times, number = divmod(number, worth)
        roman += letters * times
    return roman.upper() if first == "I" else roman
