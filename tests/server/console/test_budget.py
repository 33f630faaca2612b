"""Staff are told on the Conversations page when a token budget is spent."""

import asyncio
import re

from deskhand.server.console import welcome_address
from tests.support.channels import accept, bot, lay_out, on_sqlite, open_shop, reply_to  # noqa: F401
from tests.support.console import Person
from tests.support.serving import serving


@on_sqlite
async def test_a_spent_budget_is_shown_until_the_day_ends(open_shop, clock):  # noqa: F811
    async with open_shop(daily_tokens=70, customer_daily_tokens=30) as shop, serving(shop) as http:
        link = welcome_address(await shop.accounts.invite("manager", "manager"))
        manager = await asyncio.to_thread(Person(http.base_url).accept, link)

        async def banners_after(*customers):
            """Each turn takes 15 tokens."""
            for customer in customers:
                id = str((await shop.messaging.usage()).tokens)
                await accept(shop, id, customer=customer)
                await reply_to(shop, id)
            page = await asyncio.to_thread(manager.get, "/console/conversations")
            assert page.url.path == "/console/conversations"
            found = re.findall(r'<p class="banner[^>]*>(.*?)</p>', page.text, re.DOTALL)
            return [" ".join(banner.split()) for banner in found]

        assert await banners_after("anna") == []
        [own] = await banners_after("anna")
        assert own.startswith("1 customer has spent their own token budget")
        nearly, _ = await banners_after("boris", "clara")
        assert "anonymous visitors get no answers until 00:00 UTC (60 of 70 tokens)" in nearly
        spent, own = await banners_after("boris")
        assert "the channels answer nobody until 00:00 UTC (75 of 70 tokens)" in spent
        assert own.startswith("2 customers have spent")
        clock.advance(days=1)
        assert await banners_after() == []
