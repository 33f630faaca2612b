import asyncio
import os
import signal
import subprocess
import sys

import pytest

from deskhand import limits
from tests.support.browsing import Driver
from tests.support.chromium import chromium
from tests.support.waiting import eventually

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]


def processes():
    """From the id of each live process to its parent's id and its command."""
    listing = subprocess.check_output(["ps", "-eww", "-o", "pid=,ppid=,stat=,args="], text=True)
    rows = (line.split(None, 3) for line in listing.splitlines())
    return {int(pid): (int(parent), args) for pid, parent, state, args in rows if state[0] != "Z"}


def started_by(*parents):
    running, found = processes(), {}
    while children := {pid: args for pid, (parent, args) in running.items() if parent in parents}:
        found, parents = found | children, set(children)
    return found


@pytest.fixture
def started():
    """Gives the processes of the browser that this test starts."""
    before = set(started_by(os.getpid()))

    def look():
        ours = {pid: args for pid, args in started_by(os.getpid()).items() if pid not in before}
        drivers = {pid: args for pid, args in ours.items() if "run-driver" in args}
        return drivers | started_by(*drivers)

    return look


async def test_the_context_used_longest_ago_makes_room(browsers, site):
    url = site.page("/", "Hello")
    first, second, third = (Driver(browsers) for _ in range(3))
    await first("open", url=url)
    await second("open", url=url)
    await first("read")
    await third("open", url=url)
    assert "No page is open" in await second.fails("invalid_arguments", "read")
    assert "Hello" in await first("read")


async def test_a_context_in_the_middle_of_a_step_is_not_taken_away(browsers, site):
    url = site.page("/held", "Hello")
    site.gate.clear()
    steps = asyncio.gather(*(Driver(browsers)("open", url=url) for _ in range(2)))
    await eventually(lambda: site.paths.count("/held") == 2)
    assert "busy" in await Driver(browsers).fails("browser_unavailable", "open", url=url)
    site.gate.set()
    assert all("Hello" in snapshot for snapshot in await steps)


async def test_erasing_a_customer_closes_only_their_contexts(browsers, site):
    mali, oleg = Driver(browsers, "mali"), Driver(browsers, "oleg")
    await asyncio.gather(*(use("open", url=site.page("/", "Hello")) for use in (mali, oleg)))
    await browsers.erase_customer("mali")
    await mali.fails("invalid_arguments", "read")
    assert "Hello" in await oleg("read")


async def test_a_page_that_hangs_is_closed(use, site, monkeypatch):
    page = "<button onclick='setTimeout(() => { for (;;); }, 50)'>Hang</button>"
    await use("open", url=site.page("/hang", page))
    with monkeypatch.context() as patch:
        patch.setattr(limits, "BROWSER_STEP_SECONDS", 1)
        assert "stopped responding" in await use.fails("browser_unavailable", "click", "Hang")
    assert "Hello" in await use("open", url=site.page("/", "Hello"))


async def test_whatever_crashes_is_restarted_and_nothing_outlives_close(
    make_browsers, site, started
):
    browsers, url, all_started = make_browsers(), site.page("/", "Hello"), set()
    use = Driver(browsers)
    await use("open", url=url)
    for part in ("--type=renderer", "--remote-debugging-pipe", "run-driver"):
        all_started |= set(running := started())
        for pid, args in running.items():
            if part in args and ("--type=" in part or "--type=" not in args):
                os.kill(pid, signal.SIGKILL)
        assert "crashed" in await use.fails("browser_unavailable", "read"), part
        assert "Hello" in await use("open", url=url)
    all_started |= set(started())
    await browsers.close()
    await eventually(lambda: not all_started & set(processes()), 20)


async def test_an_idle_context_is_closed_and_chromium_with_it(make_browsers, site, started):
    use = Driver(make_browsers(idle="0.5s", executable=None))
    await use("open", url=site.page("/", "Hello"))
    assert started()
    await eventually(lambda: not started(), 20)
    assert "No page is open" in await use.fails("invalid_arguments", "read")


async def test_a_call_cancelled_during_the_start_leaves_nothing(make_browsers, site, started):
    browsers = make_browsers()
    step = asyncio.create_task(Driver(browsers)("open", url=site.page("/", "Hello")))
    await eventually(started)
    step.cancel()
    await browsers.close()
    assert not started()


async def test_without_a_browser_the_error_says_how_to_get_one(
    make_browsers, site, tmp_path, monkeypatch
):
    async def failure(**settings):
        use = Driver(make_browsers(**settings))
        return await use.fails("browser_unavailable", "open", url=site.origin)

    assert "apt install chromium" in await failure(executable=str(tmp_path / "none"))
    assert "did not start" in await failure(executable="false")
    monkeypatch.setitem(sys.modules, "playwright", None)
    assert "deskhand[browser]" in await failure(executable=chromium())
