"""Writes an equation on one line, as a person would type it: `(a+b)/2`, `x^2`."""

import re
from xml.etree.ElementTree import Element

from deskhand.documents.office.package import value

_SIMPLE = re.compile(r"[\d.,]*|[^\W\d]+|\([^()]*\)")
_SCRIPT_SIGNS = {
    "msub": "_",
    "munder": "_",
    "msup": "^",
    "mover": "^",
    "msubsup": "_^",
    "munderover": "_^",
}


def _grouped(text: str) -> str:
    return text if _SIMPLE.fullmatch(text) else f"({text})"


def _script(sign: str, text: str) -> str:
    """The space keeps what follows from reading as more of the script."""
    return f"{sign}{_grouped(text)} " if text else ""


def _tidy(text: str) -> str:
    return re.sub(r" (?=[)_^/,])", "", " ".join(text.split()))


def office_math(element: Element) -> str:
    """Write the equations of DOCX and PPTX."""
    return _tidy(_office(element))


def _office(element: Element) -> str:
    def parts(tag: str) -> list[str]:
        return [office_math(child) for child in element.iterfind(tag)]

    def part(tag: str) -> str:
        return "".join(parts(tag))

    match element.tag:
        case "t":
            return element.text or ""
        case "f":
            return f" {_grouped(part('num'))}/{_grouped(part('den'))} "
        case "rad":
            return f"root({part('deg')}, {part('e')})" if part("deg") else f"√({part('e')})"
        case "d":
            inner = value(element, "dPr/sepChr", "|").join(parts("e"))
            return value(element, "dPr/begChr", "(") + inner + value(element, "dPr/endChr", ")")
        case "nary" | "sPre" | "sSub" | "sSup" | "sSubSup" | "limLow" | "limUpp":
            scripts = _script("_", part("sub")) + _script("^", part("sup"))
            scripts += _script("_" if element.tag == "limLow" else "^", part("lim"))
            if element.tag in ("nary", "sPre"):
                sign = value(element, "naryPr/chr", "∫") if element.tag == "nary" else ""
                return sign + scripts + _grouped(part("e"))
            return _grouped(part("e")) + scripts
        case "func":
            return f"{part('fName')} {_grouped(part('e'))}"
        case "acc" | "bar":
            return _grouped(part("e")) + value(
                element, "accPr/chr", "\u0302" if element.tag == "acc" else "\u0305"
            )
        case "m" | "mr" | "eqArr":
            rows = "; ".join(parts("mr")) or ", ".join(parts("e"))
            return rows if element.tag == "mr" else f"[{rows}]"
    return "".join(_office(child) for child in element if child.tag not in ("del", "moveFrom"))


def math_ml(element: Element) -> str:
    """Write the equations of OpenDocument."""
    parts = [math_ml(child) for child in element if child.tag != "annotation"]
    match element.tag, parts:
        case "mfrac", [above, below]:
            return f"{_grouped(_tidy(above))}/{_grouped(_tidy(below))} "
        case "msqrt", _:
            return f"√({_tidy(''.join(parts))})"
        case "mroot", [base, degree]:
            return f"root({degree}, {base})"
        case tag, [base, *scripts] if tag in _SCRIPT_SIGNS:
            return _grouped(base) + "".join(map(_script, _SCRIPT_SIGNS[tag], scripts))
        case "mtable" | "mtr", _:
            return ("; " if element.tag == "mtable" else ", ").join(parts)
        case "math", _:
            return _tidy("".join(parts))
    return "".join(parts) or (element.text or "").strip()
