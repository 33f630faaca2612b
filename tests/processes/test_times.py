from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskhand.processes.templates import render
from deskhand.processes.times import Time
from tests.support.projects import refused

# In Berlin the clocks go forward on 28 March 2027, and back on 31 October.
NOON = datetime(2027, 3, 28, 10, tzinfo=UTC).timestamp()
SLOTS = [{"at": "2027-03-28T16:00+07:00"}, {"at": "2027-03-28T06:00-05:00"}]


def rendered(source, locale="ru", **input):
    given = {"slots": SLOTS, "none": None, "if": 2, **input}
    return render(source, {"input": given, "now": Time.at(NOON, "Europe/Berlin", locale)})


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{{ now }}", "2027-03-28T12:00:00+02:00"),
        ("{{ {'at': [now]} }}", {"at": ["2027-03-28T12:00:00+02:00"]}),
        ("At {{ now }}", "At 2027-03-28T12:00:00+02:00"),
        ("{{ [now.date, now.hour, now.weekday] }}", ["2027-03-28", 12, 7]),
        ("{{ now | add_time('-1d') }}", "2027-03-27T12:00:00+01:00"),
        ("{{ now | add_time('-24h') }}", "2027-03-27T11:00:00+01:00"),
        ("{{ now | add_time('1d 1h30m') }}", "2027-03-29T13:30:00+02:00"),
        ("{{ '2027-03-27 02:30' | add_time('1d') }}", "2027-03-28T03:30:00+02:00"),
        ("{{ '2027-10-31T02:30+01:00' | add_time('1m') }}", "2027-10-31T02:31:00+01:00"),
        ("{{ '2027-1-5 9:30:00.5 -5' | time }}", "2027-01-05T15:30:00.500000+01:00"),
        ("{{ '2027-01-05' | time }}", "2027-01-05T00:00:00+01:00"),
        ("{{ '11.05.2027 9:30' | time('dd.MM.yyyy HH:mm') }}", "2027-05-11T09:30:00+02:00"),
        ("{{ (now.timestamp * 1000) | time('unix_ms') == now }}", True),
        ("{{ now | format_time('d MMMM, HH:mm') }}", "28 марта, 12:00"),
        ("{{ now | format_time('EEEE', locale='th') }}", "วันอาทิตย์"),
        ("{{ input.slots[0].at | format_time }}", "28.03.2027, 11:00"),
        ("{{ [input.slots[0].at < now, input.slots[1].at < now] }}", [True, False]),
        ("{{ '2027-10-31T02:50+02:00' | time < '2027-10-31T02:10+01:00' }}", True),
        ("{{ input.slots | selectattr('at', 'gt', now) | list }}", SLOTS[1:]),
        ("{{ input.slots | map(attribute='at') | map('time') | max > now }}", True),
        ("{% for s in input.slots if s.at >= now -%} {{ s.at[11:] }}{% endfor %}", "06:00-05:00"),
        ("{% set t = now %}{{ 'a<b}}' if not t>'2028-01-01' and input.if<3 -}} <", "a<b}}<"),
        ("{% raw %}{{ a < b }}{% endraw %}{{ {'k': now.hour > 9}.k }}", "{{ a < b }}true"),
    ],
)
def test_times_are_read_moved_compared_and_written(source, expected):
    assert rendered(source) == expected


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{{ '03/04/2027' | time }}", "is not a time"),
        ("{{ '2027-02-30' | time }}", "out of range"),
        ("{{ 1800000000 | time }}", "is not a time"),
        ("{{ '2027-03-28 02:30' | time }}", "skip it in Europe/Berlin"),
        ("{{ '2027-10-31 02:30' | time }}", "comes twice"),
        ("{{ '2570-03-01' | time }}", "Write 2027"),
        ("{{ '11.05' | time('dd.MM') }}", "a pattern has yyyy"),
        ("{{ 'tomorrow' > now }}", "is not a time"),
        ("{{ input.none < now }}", "is not a time"),
        ("{{ input.slot < now }}", "'slot' is missing"),
        ("{{ input.slot | add_time('1d') }}", "'slot' is missing"),
        ("{{ now | add_time('1M') }}", "is not a duration"),
        ("{{ now | format_time('YYYY-MM-DD') }}", "is not a pattern"),
        ("{{ now | format_time('%d.%m') }}", "is not a pattern"),
    ],
)
def test_a_time_is_never_guessed(source, cause):
    with refused("template_error", cause):
        rendered(source, "th")


offsets = st.integers(-720, 840).map(lambda minutes: timezone(timedelta(minutes=minutes)))
times = st.datetimes(datetime(2027, 10, 30), datetime(2027, 11, 1), timezones=offsets)


@given(times, times)
def test_times_compare_as_instants_whatever_their_offsets(one, other):
    source = (
        "{{ [input.a | time < input.b, input.a == input.b | time, input.a | time >= input.b] }}"
    )
    compared = rendered(source, a=one.isoformat(), b=other.isoformat())
    assert compared == [one < other, one == other, one >= other]


SETTINGS = {"deskhand.yaml": "name: shop\ntimezone: Asia/Bangkok"}
CLOCK = '''
from datetime import date, datetime

def clock() -> list:
    """Tell the time."""
    return [datetime.now().astimezone(), date.today()]
'''


async def test_a_wait_until_a_past_time_goes_on_and_one_until_a_later_time_waits(open_shop):
    process = """
    nodes:
      - {id: past, wait: {until: 2020-01-01 07:00:00}}
      - if: input.stop
        then: [{stop: "{{ nodes.past.until }}"}]
      - wait: {until: "{{ input.at | add_time('-1d') }}"}
    """
    async with open_shop(SETTINGS, remind=process) as shop:
        assert (await shop.run("remind", {"stop": True})).output == "2020-01-01T00:00:00+00:00"
        started = await shop.runs.start("remind", {"stop": False, "at": "2099-05-02 09:00"})
        run = await shop.runs.settle(started.id)
        assert run.waiting["until"] == "2099-05-01T02:00:00+00:00"


async def test_a_function_has_the_now_of_its_node(open_shop):
    process = """
    nodes:
      - {id: told, function: {name: clock, args: {given: "{{ now }}"}}}
    output: "{{ nodes.told }}"
    """
    source = CLOCK.replace("clock()", "clock(given: str)").replace("return [", "return [given, ")
    async with open_shop({**SETTINGS, "functions/clock.py": source}, tell=process) as shop:
        given, seen, today = (await shop.run("tell")).output
    assert (given, given[:10], given[-6:]) == (seen, today, "+07:00")
