"""Fetches in flight are bounded, and shared fairly between conversations."""

import asyncio
import random
import threading
from collections import Counter

import pytest

from deskhand import limits
from deskhand.errors import TimedOut
from deskhand.web import SeenUrls, request, slots
from deskhand.web.slots import Slots

LARGE = b"Tea is green. " * 20_000


@pytest.fixture(autouse=True)
def few_slots(monkeypatch):
    monkeypatch.setattr(limits, "SMALL_FETCH_BYTES", 1000)
    monkeypatch.setattr(slots, "_fetches", Slots(8, 3))
    monkeypatch.setattr(slots, "_large_fetches", Slots(2, 1))


@pytest.fixture
def web(make_web, site):
    return make_web(readers=["direct"], urls="any", search={"name": "searxng", "url": site.origin})


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


def browse_all(web, urls, seen):
    return asyncio.gather(*(web.browse(url, seen=seen) for url in urls), return_exceptions=True)


async def test_a_conversation_that_stalls_keeps_to_its_share(make_web, site, other_site):
    hosts = {"DESKHAND_ALLOW_HOSTS": f"{site.host},{other_site.host}"}
    web = make_web(env=hosts, readers=["direct"], urls="any")
    urls = [site.page(f"/{n}", "<p>Slow tea.</p>") for n in range(9)]
    wanted = other_site.page("/", "<p>Quick tea.</p>")
    site.gate.clear()
    stalled = browse_all(web, urls, seen := SeenUrls())
    await until(lambda: len(slots._fetches._waiting) == 6 and len(site.requests) == 3)
    queued = browse_all(web, [wanted], seen)
    await until(lambda: len(slots._fetches._waiting) == 7)

    assert "Quick tea." in await web.browse(wanted, seen=SeenUrls())
    assert len(site.requests) == 3

    site.gate.set()
    assert all("tea." in text for text in await stalled + await queued)
    assert len(other_site.requests) == 1


async def test_large_bodies_take_turns_while_small_pages_pass(web, site):
    finish = threading.Event()

    def stalling():
        yield LARGE
        finish.wait()

    urls = [site.page(f"/{n}", stalling(), content_type="text/plain") for n in range(3)]
    stalled = browse_all(web, urls, seen := SeenUrls())
    try:
        await until(lambda: len(slots._large_fetches._waiting) == 2)
        assert slots._large_fetches._held == {seen: 1}
        assert "Small." in await web.browse(site.page("/small", "<p>Small.</p>"), seen=SeenUrls())
        large = site.page("/large", LARGE, content_type="text/plain")
        assert "Tea is green." in await web.browse(large, seen=SeenUrls())
    finally:
        finish.set()
    assert all("Tea is green." in text for text in await stalled)
    assert not slots._fetches._held + slots._large_fetches._held


async def test_a_fetch_that_gets_no_slot_says_so_or_uses_the_old_copy(
    web, site, clock, monkeypatch
):
    monkeypatch.setattr(limits, "FETCH_WAIT_SECONDS", 0.05)
    await web.browse(old := site.page("/old", "<p>Old tea.</p>"))
    clock.advance(seconds=7200)
    seen = SeenUrls()
    for _ in range(3):
        await slots._fetches.acquire(seen)
    with pytest.raises(TimedOut, match="Too many pages"):
        await web.browse(site.page("/new", "<p>New tea.</p>"), seen=seen)
    with pytest.raises(TimedOut, match="Too many pages"):
        await web.search("tea", seen=seen)
    assert "Cached copy" in await web.browse(old, seen=seen)
    assert site.paths == ["/old"]


async def test_a_cancelled_caller_keeps_its_slot_until_the_fetch_ends(web, site):
    site.gate.clear()
    call = asyncio.create_task(web.browse(site.page("/", "<p>Tea.</p>")))
    await until(lambda: site.requests)
    call.cancel()
    await asyncio.gather(call, return_exceptions=True)
    assert slots._fetches._held.total() == 1
    site.gate.set()
    await until(lambda: not slots._fetches._held)


async def test_requests_of_processes_wait_for_their_own_slots(site, monkeypatch):
    monkeypatch.setattr(request, "_requests", Slots(8, 2))
    url = site.page("/", "ok")
    site.gate.clear()
    sent = asyncio.gather(*(request.request(None, "GET", url, {}, [], None) for _ in range(5)))
    await until(lambda: len(site.requests) == 2)
    assert len(request._requests._waiting) == 3
    assert not slots._fetches._held
    site.gate.set()
    assert [response.body for response in await sent] == ["ok"] * 5


async def test_the_last_slots_are_kept_for_owners_that_have_none():
    pool = Slots(4, 4)
    for _ in range(3):
        await pool.acquire("greedy")
    more = asyncio.create_task(pool.acquire("greedy"))
    await asyncio.sleep(0)
    await pool.acquire("newcomer")
    assert not more.done()
    more.cancel()


@pytest.mark.parametrize("seed", range(5))
async def test_no_slot_is_lost_or_given_twice_across_loops_and_cancellations(seed):
    pool, lock, inside, peaks = Slots(4, 2), threading.Lock(), Counter(), []

    async def use(owner):
        with await pool.acquire(owner):
            with lock:
                inside[owner] += 1
                peaks.append((inside.total(), inside[owner]))
            try:
                await asyncio.sleep(0)
            finally:
                with lock:
                    inside[owner] -= 1

    async def crowd(chance):
        tasks = [asyncio.create_task(use(chance.randrange(5))) for _ in range(100)]
        for task in chance.sample(tasks, 40):
            await asyncio.sleep(0)
            task.cancel()
        outcomes = await asyncio.gather(*tasks, return_exceptions=True)
        assert not [outcome for outcome in outcomes if isinstance(outcome, Exception)]

    crowds = (crowd(random.Random(seed * 10 + n)) for n in range(3))
    await asyncio.gather(*(asyncio.to_thread(asyncio.run, each) for each in crowds))
    assert len(peaks) >= 180
    assert all(total <= 4 and own <= 2 for total, own in peaks)
    assert not pool._held and not pool._waiting
