import random

from deskhand.conversations.desk import Counts


async def test_the_counts_and_lists_agree_with_the_conversations(open_shop):
    chance = random.Random(7)
    async with open_shop() as shop:
        log, made = shop.messaging.log, []
        for number in range(40):
            async with log.lock_named(f"c{number}", "clerk", None, 0) as writer:
                writer.receive("Hello", "answered")
                made.append(each := writer.conversation)
                each.state = chance.choice(["agent", "waiting", "person"])
                each.assignee = chance.choice(["mali", "oleg"]) if each.state == "person" else None
                each.waiting_since = chance.random() if each.state != "agent" else None
                each.unread, each.updated_at = chance.choice([0, 3]), chance.random()
        made.sort(key=lambda each: -each.updated_at)
        waiting = [each for each in made if each.state == "waiting"]
        waiting.sort(key=lambda each: each.waiting_since)
        mine = [each for each in made if each.assignee == "mali"]

        def unread(some):
            return [each for each in some if each.unread]

        assert await shop.desk.counts("mali") == Counts(
            *(len(waiting), len(unread(waiting)), len(mine), len(unread(mine))),
            *(len(unread(made)), waiting[-1].waiting_since),
        )
        assert await shop.desk.count_all() == 40
        assert await shop.desk.waiting(5) == waiting[:5]
        assert await shop.desk.taken_by("mali", 50) == mine
        assert await shop.desk.unread(50) == unread(made)
        assert await shop.desk.latest(50) == made


async def test_a_window_grows_by_a_page_until_it_holds_every_message(open_shop):
    async with open_shop() as shop:
        async with shop.messaging.log.lock_named("c", "clerk", None, 0) as writer:
            for number in range(7):
                writer.note("person", "mali", str(number))
        since, shown = 0, []
        while since is not None:
            messages, since = await shop.desk.window("c", since, 3)
            shown.append("".join(each.text for each in messages))
        assert shown == ["456", "123456", "0123456"]
