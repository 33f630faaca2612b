"""Tell the words that ask a question from the words that say what it is about.

A page seldom says "who" or "did", so by rarity alone they would count as its key words.
A query in a language that is not listed here is taken as it stands.
"""

import re

from deskhand import limits
from deskhand.text.terms import query_terms

_ASKING_SHARE = 0.25


def _any_of(spaced: str, unspaced: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w'’-])(?:{spaced})(?![\w'’-])|{unspaced}", re.IGNORECASE)


_ASKING = _any_of(
    "what|which|who|whom|whose|when|where|why|how(?: many| much)?|do|does|did|is|are|was|were"
    "|get|got|they|you|i"
    "|что|кто|кого|кому|кем|чем|чего|когда|где|куда|откуда|почему|зачем|сколько|ли"
    "|как(?:ой|ая|ое|ие|ого|ом|ому|им|их|ими|ую|ов|ова|ово|овы)?"
    "|wer|wen|wem|wann|wo|warum|wie(?: viele?)?|welche[mnrs]?"
    "|qué|quién|cuál|cuándo|dónde|cómo|cuánt[oa]s?|quel(?:le)?s?|quand|où|combien|pourquoi"
    "|mikä|mitä|kuka|milloin|missä|miksi|kuinka|miten"
    "|ما|ماذا|متى|أين|اين|كم|كيف|لماذا|هل|क्या|कौन|कब|कहाँ|क्यों|कैसे|किस|कितन[ाीे]",
    "อะไร|ใคร|ที่ไหน|เมื่อไหร่|เมื่อไร|เมื่อใด|เท่าไหร่|เท่าไร|เท่าใด|อย่างไร|ทำไม|什么|哪|谁|多少",
)
_ASKING_FOR_NUMBER = _any_of(
    "when|(?:what|which) (?:year|date|time)|how (?:many|much|long|old|big|large|far|tall|high)"
    "|когда|сколько|каком году|wann|wie (?:viele?|lange)|cuándo|cuánt[oa]s?|quand|combien"
    "|milloin|vuonna|kuinka|متى|كم|कब|कितन[ाीे]",
    "เมื่อไหร่|เมื่อไร|เมื่อใด|เท่าไหร่|เท่าไร|เท่าใด|(?<!เ)กี่|ปีใด|多少|何时|什么时候|哪一?年",
)


def question_terms(query: str) -> dict[str, float]:
    """Return the query's terms, with less weight on those that only its asking words have."""
    subject = query_terms(_ASKING.sub(" ", query[: limits.QUERY_CHARS]))
    return {
        term: weight if term in subject else weight * _ASKING_SHARE
        for term, weight in query_terms(query).items()
    }


def asks_for_number(query: str) -> bool:
    """Return whether the answer is likely to be a date, a price or an amount."""
    return bool(_ASKING_FOR_NUMBER.search(query[: limits.QUERY_CHARS]))
