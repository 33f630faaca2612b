"""The words that are a yes. A no needs no list, since whatever is not a yes counts as one."""

import re
import unicodedata

from deskhand.i18n.catalogs import language_of

# These are the buttons' labels in languages that have no catalogue.
_LABELS = """
    af:Ja:Nee am:አዎ:አይ ar:نعم:لا az:Bəli:Xeyr be:Так:Не bg:Да:Не bn:হ্যাঁ:না bs:Da:Ne
    ca:Sí:No cs:Ano:Ne da:Ja:Nej de:Ja:Nein el:Ναι:Όχι es:Sí:No et:Jah:Ei eu:Bai:Ez
    fa:بله:خیر fi:Kyllä:Ei fil:Oo:Hindi fr:Oui:Non he:כן:לא hi:हाँ:नहीं hr:Da:Ne
    hu:Igen:Nem hy:Այո:Ոչ id:Ya:Tidak is:Já:Nei it:Sì:No ja:はい:いいえ ka:დიახ:არა kk:Иә:Жоқ
    ko:예:아니요 ky:Ооба:Жок lo:ແມ່ນ:ບໍ່ lt:Taip:Ne lv:Jā:Nē mk:Да:Не mn:Тийм:Үгүй ms:Ya:Tidak
    nb:Ja:Nei nl:Ja:Nee nn:Ja:Nei no:Ja:Nei pl:Tak:Nie pt:Sim:Não ro:Da:Nu sk:Áno:Nie
    sl:Da:Ne sq:Po:Jo sr:Да:Не sv:Ja:Nej sw:Ndiyo:Hapana ta:ஆம்:இல்லை tr:Evet:Hayır
    uk:Так:Ні ur:ہاں:نہیں uz:Ha:Yoʻq vi:Có:Không zh:是:否
"""
YES_AND_NO = {
    language: (yes, no) for language, yes, no in (each.split(":") for each in _LABELS.split())
}
_OTHER_FORMS = {
    "en": "(yes|yeah|yep|ok|okay)( please| thanks| thank you)?|y|(yes )?(i )?confirm|confirmed",
    "ru": "(да|ага|ок|окей)( пожалуйста| спасибо)?|(да )?(подтверждаю|согласен|согласна|конечно)",
    "th": "(ใช่|ใช่แล้ว|ตกลง|ยืนยัน|ได้|โอเค|yes|ok) ?(เลย)? ?(ครับ|ครับผม|คับ|ค่ะ|คะ|ค่า|จ้ะ|จ้า)?",
    "es": "si",
    "it": "si",
    "hi": "हां",
    "ko": "네",
    "sr": "da",
    "vi": "vâng|đồng ý",
    "zh": "是的|确认|確認",
}
# A question mark is not among these, since "yes?" agrees to nothing.
_MARKS = re.compile(r"[\s.,!)。、।\u200b-\u200f]+")
_LONGEST_CHARS = 200


def is_yes(text: str, locale: str, label: str) -> bool:
    """Say whether a whole text is a yes in English or a locale, or is the yes button's label."""
    if len(text) > _LONGEST_CHARS or not (said := _plain(text)):
        return False
    language = language_of(locale)
    labels = (label, *YES_AND_NO.get(language, ())[:1])
    forms = (_OTHER_FORMS[each] for each in ("en", language) if each in _OTHER_FORMS)
    return said in map(_plain, labels) or any(re.fullmatch(each, said) for each in forms)


def _plain(text: str) -> str:
    return _MARKS.sub(" ", unicodedata.normalize("NFKC", text).casefold()).strip()
