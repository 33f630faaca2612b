import random
from datetime import UTC, date, datetime, time, timedelta

import pytest
from babel import dates, numbers

from deskhand.text.typed import read_date, read_number

MAY_11 = date(2026, 5, 11)
HALF_PAST_TWO = time(14, 30)


@pytest.mark.parametrize(
    ("locale", "read"),
    [
        ("ru", {"1 250,50 ₽": 1250.5, "1\xa0250,00\u202fруб.": 1250, "4511,66": 4511.66}),
        ("ru", {"1250.50": 1250.5, "$1,250.50": 1250.5, "\u22125": -5, "0042": 42, "1,250": 1.25}),
        ("ru", dict.fromkeys(["$1,250", "1.250 ₽", "12 34", "5 кг", "11.05.2026", "1-2", "15%"])),
        ("en", {"$1,250.50": 1250.5, "-$5": -5, "(1,250.00)": -1250, "1,250": 1250, ".5": 0.5}),
        ("en", {"1 250,50 ₽": 1250.5, "USD 7": 7, "1.5E-05": 0.000015, "9" * 30: int("9" * 30)}),
        ("en", dict.fromkeys(["4511,66", "1,2", "(495)", "12E3", "", "NaN", "--5", "1_0", "5²"])),
        ("th", {"฿๑,๒๕๐.๕๐": 1250.5, "300 บาท": 300}),
        ("de", {"1.250": 1250, "1.250,5 €": 1250.5, "12.5": 12.5}),
    ],
)
def test_numbers(locale, read):
    assert {text: read_number(text, locale) for text in read} == read


@pytest.mark.parametrize(
    ("locale", "texts", "read"),
    [
        ("ru", ["11.05.2026", "11.5.26", "11 мая 2026 г.", "2026-05-11", "11/05/2026"], MAY_11),
        ("th", ["11/5/2569", "๑๑ พ.ค. ๒๕๖๙", "11 พฤษภาคม พ.ศ. 2569", "2569-05-11"], MAY_11),
        ("en", ["5/11/2026", "May 11th, 2026", "11-May-26", "2026/5/11"], MAY_11),
        ("th", ["29/2/2567"], date(2024, 2, 29)),
        ("en", ["5/11/26 2:30 PM", "2026-05-11 14:30"], datetime.combine(MAY_11, HALF_PAST_TWO)),
        ("ru", ["2026-05-11T17:30+03:00"], datetime(2026, 5, 11, 14, 30, tzinfo=UTC)),
        ("en", ["11.05.2026", "13/05/2026", "5/11", "2026", "2026-02-30", "5/11/2569", ""], None),
        ("th", ["11/5/69"], None),
    ],
)
def test_dates(locale, texts, read):
    assert {text: read_date(text, locale) for text in texts} == dict.fromkeys(texts, read)


@pytest.mark.parametrize("locale", ["en", "en_GB", "en_IN", "ru", "th", "de", "de_CH", "fr", "es"])
def test_what_a_locale_writes_is_read_back(locale):
    chance = random.Random(locale)
    for _ in range(100):
        number = chance.randrange(-(10**9), 10**9) // 10 ** chance.randrange(9) / 100
        assert read_number(numbers.format_decimal(number, locale=locale), locale) == number
        day = MAY_11 + timedelta(chance.randrange(-3000, 3000))
        for width in ("medium", "long"):
            assert read_date(dates.format_date(day, width, locale), locale) == day
