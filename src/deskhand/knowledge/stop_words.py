"""The words of a question that say nothing of its subject.

In a small corpus they are as rare as any other, so rarity alone would take them for its subject.
"""

import re

from deskhand.text.terms import searchable

_ENGLISH = """a about after all also am an and any anything are aren as at be because been before
    being but by can cannot could d did didn do does doesn don for from get had has have he hello
    her here hi him his how i if in into is isn it its just know like ll m many may me more much my
    need no not of on or our please re s shall she should so some something such t tell than thank
    thanks that the their them then there these they this those to too us ve very want was we were
    what when where whether which who whom whose why will with would you your yours"""
_RUSSIAN = """а без бы был была были было быть в вам вас ваш ваша ваше ваши во вот все вы где да для
    до его ее если есть еще же за зачем здравствуйте и из или их к как какая какие каких какое какой
    каком какую ко когда кто куда ли либо меня мне могу можете можно мои мы на надо нам нас не нет
    ни но нужно о об он она они оно от по подскажите пожалуйста почему при привет про с скажите
    сколько со спасибо так такая такое такой там то тут ты у уже хочу чем что чтобы эта эти это этот
    я"""
STOP_WORDS = frozenset(searchable(f"{_ENGLISH} {_RUSSIAN}").split())

# Thai has no spaces, so the short ones count only at an end, where they are seldom part of a word.
_THAI_ANYWHERE = (
    "สวัสดี|ขอบคุณ|อยากทราบ|สอบถาม|อะไร|อย่างไร|ยังไง|เท่าไร|เท่าไหร่|ที่ไหน|เมื่อไร|เมื่อไหร่|หรือเปล่า|หรือไม่"
)
_THAI_AT_THE_END = "ครับ|ค่ะ|คะ|นะ|ไหม|มั้ย|บ้าง|หน่อย|ได้|คือ|ใคร"
THAI_STOP_WORDS = re.compile(f"^มี|(?:{_THAI_ANYWHERE}|{_THAI_AT_THE_END}){{1,5}}$|{_THAI_ANYWHERE}")
