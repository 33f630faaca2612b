"""A search that goes by signatures finds just what reading every message finds."""

from random import Random

from deskhand.conversations import matching
from deskhand.conversations.conversation import Thread
from deskhand.db.migrations import engine_for
from deskhand.db.migrations.summaries import fill_signatures
from deskhand.text.terms import search_words

ALPHABETS = ("abcÉ1", "абвЁг", "กขคิ่ง", "茶水红の")


def word(random):
    return "".join(random.choices(random.choice(ALPHABETS), k=random.randint(1, 12)))


def finds(query, texts):
    held = [word for word, _ in search_words(" ".join(texts))]
    return all(
        any(each.startswith(word) if spaced else word in each for each in held)
        for word, spaced in search_words(query)
    )


async def test_signatures_lose_nothing_and_are_erased(open_shop, clock, monkeypatch):
    monkeypatch.setattr(matching, "_TRIED_IN_ORDER", 2)
    random, said = Random(1), {}
    async with open_shop() as shop:
        log = shop.messaging.log
        for n in range(12):
            thread = Thread("widget", f"x{n}")
            texts = said[thread.conversation_id] = []
            for _ in range(3):
                clock.advance(seconds=1)
                async with log.lock_thread(thread, "clerk", clock()) as writer:
                    for _ in range(random.randint(1, 14)):
                        texts.append(f"{word(random)}, {word(random)}")
                        writer.receive(texts[-1], "answered")
        for _ in range(80):
            some = " ".join(random.choice([*said.values()])).replace(",", "").split()
            query = " ".join(
                each[random.choice((0, 0, 1)) :][: random.randint(1, 12)] or each
                for each in random.choices(some, k=random.randint(1, 2))
            )
            found, cursor = await shop.transcripts.page(3, None, query, "activity")
            while cursor:
                more, cursor = await shop.transcripts.page(3, cursor, query, "activity")
                found += more
            expected = [id for id in reversed(said) if finds(query, said[id])]
            assert [each["id"] for each in found] == expected, query

        every = "SELECT * FROM word_signatures ORDER BY conversation, page"
        written = await log.database.fetch(every)
        with engine_for(log.database.url).begin() as connection:
            connection.exec_driver_sql("DELETE FROM word_signatures")
            fill_signatures(connection)
        assert await log.database.fetch(every) == written
        await shop.erase_customer("x3")
        assert {row[1] for row in await log.database.fetch(every)} == said.keys() - {"widget:x3"}
