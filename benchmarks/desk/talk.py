"""Seeded sentences in three languages: common phrases, and a long tail of made-up rare words."""

import itertools
from dataclasses import dataclass
from functools import cache

from deskhand.text.signatures import signature
from deskhand.text.terms import search_words

_SENTENCES = 6000
_RARE_WORDS = 8000

# Each has what customers say, what they are told, names, and syllables for rare words.
_LANGUAGES = {
    "en": (
        "Hello, where is my order {n}?|Do you still have {w} in stock?|How much is delivery to {w}?"
        "|I would like a refund for the {w}, it arrived damaged|Thanks, that helps a lot"
        "|Can I pay by card when the courier comes?|What time do you close on Saturday?"
        "|Please change my address to {n} {w} Street|Is {w} stronger than {w}?",
        "Your order {n} left our warehouse this morning and should arrive within two days."
        "|We have {w} in bags of 50 and 100 grams.|Delivery is free above thirty dollars."
        "|I am sorry about that, and I have noted it for the team.|Is there anything else you need?"
        "|Brew {w} for three minutes in water just off the boil.|We are open from nine until six."
        "|Many customers who like {w} also enjoy {w}.|You can return unopened goods for a month.",
        "Anna Ben Chloe David Emma Frank Grace Henry",
        "ba ker lon ton mi sha ver ley an dor chi win ol ram ste pu gra fen",
    ),
    "ru": (
        "Здравствуйте, где мой заказ {n}?|Есть ли в наличии {w}?|Сколько стоит доставка в {w}?"
        "|Хочу вернуть {w}, упаковка была порвана|Спасибо, всё понятно|Можно оплатить картой?"
        "|Запишите меня на субботу, пожалуйста|Мой адрес: улица {w}, дом {n}"
        "|Что лучше: {w} или {w}?",
        "Ваш заказ {n} передан курьеру и приедет в течение двух дней."
        "|{w} есть в пачках по 50 и 100 граммов.|Доставка бесплатна от трёх тысяч рублей."
        "|Очень жаль, что так вышло, я передам это коллегам.|Могу ли я помочь чем-нибудь ещё?"
        "|Заваривайте {w} три минуты горячей водой.|Мы работаем с девяти до шести без перерыва."
        "|Тем, кто любит {w}, обычно нравится и {w}."
        "|Закрытую пачку можно вернуть в течение месяца.",
        "Мария Иван Ольга Пётр Елена Сергей Дарья Никита",
        "ка ров ми ло ск ен да бор ти на вич ле зу гра по ше ус ян",
    ),
    "th": (
        "สวัสดีค่ะ ออเดอร์ {n} ถึงไหนแล้วคะ|ยังมี{w}อยู่ไหมครับ|ค่าจัดส่งไป{w}เท่าไรคะ"
        "|ขอคืนเงินค่า{w} ซองขาดค่ะ|ขอบคุณมากครับ|โอนเงินแล้วนะคะ ส่งสลิปให้แล้ว"
        "|วันเสาร์ร้านปิดกี่โมงครับ|ขอเปลี่ยนที่อยู่เป็นซอย{w} เลขที่ {n}|{w}กับ{w}อันไหนเข้มกว่ากัน",
        "ออเดอร์ {n} ออกจากคลังเมื่อเช้านี้ และจะถึงภายในสองวันค่ะ"
        "|{w}มีขนาดห้าสิบกรัมและหนึ่งร้อยกรัมค่ะ|จัดส่งฟรีเมื่อซื้อครบหนึ่งพันบาท"
        "|ต้องขออภัยด้วยนะคะ จะแจ้งทีมงานให้ทราบทันที|มีอะไรให้ช่วยเพิ่มเติมไหมคะ"
        "|ชง{w}ด้วยน้ำร้อนประมาณสามนาที|ร้านเปิดตั้งแต่เก้าโมงเช้าถึงหกโมงเย็น"
        "|ลูกค้าที่ชอบ{w}มักจะชอบ{w}ด้วย|สินค้าที่ยังไม่เปิดคืนได้ภายในหนึ่งเดือน",
        "มะลิ สมชาย นิดา อนันต์ พลอย วิชัย กานดา ธนา",
        "กา มะ ลี ชัย พร นคร ศรี บุ รี ทอง แสง วัน สุ ดา เมฆ ปิ่น โพ ธง",
    ),
}
REASONS = [
    "Wants a refund",
    "wants a refund.",
    "The customer asked for a person",
    "A damaged parcel",
    "Жалоба на доставку",
    "Клиент просит сотрудника",
    "ลูกค้าขอคุยกับเจ้าหน้าที่",
    "ตรวจสอบสลิปโอนเงิน",
    "A wholesale order",
    "Wrong address",
]


@dataclass(frozen=True)
class Speech:
    asked: list[str]
    told: list[str]
    names: list[str]


def speeches(random):
    return [_speech(random, *parts) for parts in _LANGUAGES.values()]


def _speech(random, asked, told, names, syllables):
    rare = [
        "".join(random.choices(syllables.split(), k=random.randint(2, 4)))
        for _ in range(_RARE_WORDS)
    ]
    zipf = list(itertools.accumulate(1 / rank for rank in range(10, len(rare) + 10)))

    def filled(sentence):
        while "{w}" in sentence:
            sentence = sentence.replace("{w}", random.choices(rare, cum_weights=zipf)[0], 1)
        return sentence.replace("{n}", str(random.randrange(10_000, 99_999)))

    return Speech(
        list(map(filled, random.choices(asked.split("|"), k=_SENTENCES))),
        list(map(filled, random.choices(told.split("|"), k=_SENTENCES))),
        [f"{random.choice(names.split())} {word.capitalize()}" for word in rare],
    )


@cache
def indexed(sentence):
    """Return what the search stores of a sentence, with the signature as one integer."""
    words = search_words(sentence)
    bits = sum(part << 64 * n for n, part in enumerate(signature(words)))
    return "".join(f" {word}" for word, _ in words), bits
