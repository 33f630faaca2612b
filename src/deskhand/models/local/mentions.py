"""The identifiers in a text, which a small model overlooks, and invents where there are none."""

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
_CODE_OF_LETTERS = re.compile(
    r"(?i:code|coupon|voucher|promo)(?: is)?[ :\"']{1,3}([A-Z]{4,})(?![\w-])"
)
_ABOUT_PHONES = re.compile(r"(?i)phone|\b(?:call|ring|tel|mobile|whatsapp)\b|тел[е.]|звон|โทร|เบอร์")


def identifiers(text: str) -> dict[str, str]:
    """Each identifier, with what it looks like."""
    found = _IDENTIFIER.finditer(URL.sub(" ", text))
    spelled = dict.fromkeys(_CODE_OF_LETTERS.findall(text), "code")
    return {match[0]: _kind(match, text) for match in found} | spelled


def _kind(match: re.Match[str], text: str) -> str:
    # A bare run of digits may as well be an order's number.
    if match[0].isdigit() and not _ABOUT_PHONES.search(text):
        return "number"
    return str(match.lastgroup).replace("_", " ")


def contacts(text: str) -> list[str]:
    """Whatever could be a phone number or an email address."""
    found = _IDENTIFIER.finditer(text)
    return [match[0] for match in found if match.lastgroup in ("email", "phone_number")]


def telling_words(text: str) -> set[str]:
    """Cut short, so that most forms of a word are equal, in any language with spaces."""
    words = re.findall(r"(?<![^\W_])[^\W\d_]{3,}(?![^\W_])", URL.sub(" ", text).casefold())
    return {_ENDING.sub("", word)[:5] for word in words if word not in _COMMON_WORDS}


def came_up(key: str, text: str) -> bool:
    """Whether a key, give or take its punctuation and a prefix of its own, is from the text."""
    pieces = [key, *re.split(r"[:/_]", key)] if re.search(r"[\d@:]", key) else [key]
    telling = [pieces[0], pieces[-1], *(piece for piece in pieces if re.search(r"\d", piece))]
    bare = _bare(text)
    return any(piece and piece in bare for piece in map(_bare, telling))


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()
