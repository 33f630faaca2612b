"""Spells the project's locale as each search service wants it."""

from babel import Locale
from babel.core import get_global, parse_locale

# Brave refuses any other.
_BRAVE_COUNTRIES = (
    "AR AT AU BE BR CA CH CL CN DE DK ES FI FR GB HK ID IN IT JP KR MX MY NL NO NZ PH PL PT RU SA "
    "SE TR TW US ZA"
)
_BRAVE_LANGUAGES = (
    "ar bg bn ca cs da de en en-gb es et eu fi fr gl gu he hi hr hu is it jp kn ko lt lv ml mr ms "
    "nb nl pa pl pt-br pt-pt ro ru sk sl sr sv ta te th tr uk vi zh-hans zh-hant"
)
_BRAVE_SPELLINGS = {"ja": "jp", "no": "nb", "pt": "pt-pt"}
_TAVILY_SPELLINGS = {"CZ": "czech republic", "MM": "myanmar", "TR": "turkey"}


def locale_parameters(service: str, name: str) -> dict[str, str]:
    """Return the parameters for a locale. Plain `en` leaves a service to its own defaults."""
    if name == "en":
        return {}
    locale = Locale.parse(name)
    language, named = locale.language, locale.territory if str(locale.territory).isalpha() else None
    likely = get_global("likely_subtags")
    fullest = likely.get(name) or likely.get(f"{language}_{named}") or likely.get(language, "en_US")
    _, likely_country, likely_script, *_ = parse_locale(fullest)
    country = named or (likely_country if likely_country and likely_country.isalpha() else "US")
    if service == "ddgs":
        return {"region": f"{country.lower()}-{language}"}
    if service == "searxng":
        return {"language": f"{language}-{named}" if named else language}
    if service == "jina":
        return {"gl": country.lower(), "hl": language}
    if service == "tavily":
        return {"country": _TAVILY_SPELLINGS.get(country) or _english_name(country)}
    return _for_brave(language, locale.script or likely_script, country)


def _english_name(country: str) -> str:
    return str(Locale("en").territories[country]).lower().replace("&", "and")


def _for_brave(language: str, script: str | None, country: str) -> dict[str, str]:
    parameters = {"country": country if country in _BRAVE_COUNTRIES.split() else "ALL"}
    plain = _BRAVE_SPELLINGS.get(language, language)
    for spelling in (f"{language}-{country}".lower(), f"{language}-{script}".lower(), plain):
        if spelling in _BRAVE_LANGUAGES.split():
            return parameters | {"search_lang": spelling}
    return parameters
