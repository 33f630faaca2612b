"""Finds a text's identifiers, which a small model overlooks, or invents where there are none."""

import re

URL = re.compile(r"""https?://[^\s<>"'`\\)\]]*[^\s<>"'`\\)\].,;:!?]""")
CONTACT_KINDS = {"phone", "email"}
_COMMON_WORDS = frozenset(
    """about all also and any anything are been but can could did does for from had has have her
    here his how into its just like look many may much not only our out please should some
    something tell than that the their them then there they this value want was were what when
    where which who why will with would you your""".split()  # noqa: SIM905
)

_ENDING = re.compile(r"(?<=...)(?:(?<=(.))\1?(?:ing|ed)|e?s|e)$")

_IDENTIFIER = re.compile(
    r"""(?<![\w+.-]) (?:
      (?P<email> [\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+ )
    | (?P<date> \d{4}-\d\d-\d\d | \d\d?[./]\d\d?[./]\d{4} )
    | (?P<phone_number> \+?\(?\d(?:[ ()-]{0,2}\d){6,14} )
    | (?P<code> [A-Za-z]{1,20}-?\d[\w-]* )
    | (?P<number> \d{3,} )
    ) (?!\w)""",
    re.VERBOSE | re.ASCII,
)


def identifiers(text: str) -> dict[str, str]:
    """Return each identifier, with what it looks like."""
    found = _IDENTIFIER.finditer(URL.sub(" ", text))
    return {match[0]: _kind(match) for match in found}


def _kind(match: re.Match[str]) -> str:
    # A bare run of digits may as well be an order's number.
    return "number" if match[0].isdigit() else str(match.lastgroup).replace("_", " ")


def contacts(text: str) -> list[str]:
    """Return whatever could be a phone number or an email address."""
    found = _IDENTIFIER.finditer(text)
    return [match[0] for match in found if match.lastgroup in ("email", "phone_number")]


def telling_words(text: str) -> set[str]:
    """Return the uncommon words, cut short so that most forms of a word are equal."""
    words = re.findall(r"(?<![^\W_])[^\W\d_]{3,}(?![^\W_])", URL.sub(" ", text).casefold())
    return {_ENDING.sub("", word)[:5] for word in words if word not in _COMMON_WORDS}


def came_up(key: str, text: str) -> bool:
    """Return whether a key, give or take its punctuation and a prefix, is from the text."""
    pieces = [key, *re.split(r"[:/_]", key)] if re.search(r"[\d@:]", key) else [key]
    telling = [pieces[0], pieces[-1], *(piece for piece in pieces if re.search(r"\d", piece))]
    bare = _bare(text)
    return any(piece and piece in bare for piece in map(_bare, telling))


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()
