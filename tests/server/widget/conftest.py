import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from tests.support.chromium import LOOPBACK_ONLY, chromium
from tests.support.widget import Chat, Shop

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def running_shop(tmp_path_factory):
    with Shop.running(tmp_path_factory.mktemp("shop")) as shop:
        yield shop


@pytest.fixture
def shop(running_shop):
    running_shop.model.steps.clear()
    running_shop.model.requests.clear()
    running_shop.model.may_finish.set()
    yield running_shop
    running_shop.model.may_finish.set()


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium(), args=[LOOPBACK_ONLY])
        yield browser
        await browser.close()


@pytest_asyncio.fixture(loop_scope="module")
async def visit(browser, shop):
    async def visit(attributes="", *, tag=None, site=shop.site, before="", language="en", **device):
        server, site.language = shop.server.url, language
        site.tag = tag or f'<script src="{server}/widget.js" {attributes}></script>'
        site.policy = (
            f"default-src 'none'; script-src {server}; connect-src {server};"
            " require-trusted-types-for 'script'; trusted-types 'none'"
        )
        chat = Chat(await browser.new_page(**device))
        await chat.page.add_init_script(before)
        await chat.page.goto(site.url)
        return chat

    yield visit
    for context in browser.contexts:
        await context.close()
