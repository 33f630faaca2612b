"""The tool, the node and the commands, and the list of what they did not find."""

import json

import pytest

from deskhand.config.knowledge import KnowledgeSettings
from deskhand.conversations import removal
from tests.support.model_server import Call, echo_result
from tests.support.projects import deskhand, refused, write_file
from tests.support.site import pdf

on_one_database = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


async def ask(shop, query, customer=None):
    arguments = {"query": query}
    return (await shop.call("support", "search_knowledge", arguments, customer=customer)).value


@on_one_database
async def test_the_tool_gives_five_passages_at_most_and_a_pdfs_page(shop, folder):
    write_file(folder / "files/faq/list.pdf", pdf("Matcha costs 30"))
    write_file(folder / "files/faq/long.md", "".join(f"Oolong {n} is fine. " for n in range(900)))
    [result] = (await ask(shop, "matcha"))["results"]
    assert (result["source"], result["page"]) == ("faq/list.pdf", 1)
    results = (await ask(shop, "oolong"))["results"]
    assert [list(each) for each in results] == [["source", "title", "text"]] * 5
    assert sum(len(each["text"]) for each in results) <= 4000
    nothing = await ask(shop, "wages")
    assert nothing["results"] == []
    assert "Nothing" in nothing["message"]
    assert (await ask(shop, " "))["error"]["code"] == "invalid_arguments"


@pytest.mark.slow
@on_one_database
async def test_a_found_pages_address_may_be_read(opened, folder, model, site, monkeypatch):
    monkeypatch.setenv("DESKHAND_ALLOW_HOSTS", site.host)
    address = site.page("/care", "<h1>Care</h1><p>Keep the kettle dry.</p>")
    knowledge = {"help": {"sites": [address]}}
    write_file(folder / "deskhand.yaml", {"name": "shop", "knowledge": knowledge})
    agent = {"instructions": "Help.", "model": model.setting, "knowledge": ["help"]}
    write_file(folder / "agents/support.yaml", {**agent, "tools": ["browse_url"]})
    browse = Call("browse_url", {"url": address})
    model.will(browse, Call("search_knowledge", {"query": "kettle"}), browse, echo_result)
    async with opened() as shop:
        await shop._runtimes.knowledge_index.pages.put(address, address, "Care", "A kettle.")
        reply = await shop.chat("support", "How do I care for it?")
    assert ["error" in call.result for call in reply.tool_calls] == [True, False, False]
    assert "Keep the kettle dry" in reply.text


async def test_what_was_not_found_is_listed_until_its_customer_or_its_time_goes(shop, clock, model):
    await ask(shop, "Gift cards?", "anna")
    await ask(shop, "gift cards", "oleg")
    await ask(shop, "courier", "oleg")
    await shop.knowledge.search("help", "only a trial")
    model.will(Call("search_knowledge", {"query": "samovar\0"}), "I do not know.")
    await shop.chat("support", "A samovar?")

    async def listed(name=None):
        return [(q.query.lower()[:10], q.times) for q in await shop.knowledge.unanswered(name)]

    assert await listed() == [("gift cards", 2), ("samovar", 1)]
    assert await listed("staff") == []
    await shop.erase_customer("anna")
    clock.advance(seconds=10)
    await removal.purge_idle(shop._log, 1)
    assert await listed() == [("gift cards", 1)]
    clock.advance(seconds=31 * 24 * 3600)
    await shop._tidy()
    assert not await shop._store.database.fetch("SELECT 1 FROM knowledge_misses")


@on_one_database
async def test_a_node_gives_the_results(opened, folder):
    node = {"id": "found", "knowledge": {"name": "staff", "query": "{{ input.q }}"}}
    write_file(folder / "processes/ask.yaml", {"nodes": [node], "output": "{{ nodes.found }}"})
    async with opened() as shop:
        [result] = (await shop.run("ask", {"q": "courier"})).output["results"]
        assert result["source"] == "staff/wages.md"
        assert (await shop.run("ask", {"q": 404})).output == {"results": []}
        [question] = await shop.knowledge.unanswered()
        assert question.query == "404"
        await shop.knowledge.dismiss(question.id)
        assert await shop.knowledge.unanswered() == []
        with refused("not_found", "Did you mean 'help'"):
            await shop.knowledge.search("halp", "tea")


async def test_a_runs_question_goes_with_the_run(opened, folder):
    node = {"id": "found", "knowledge": {"name": "help", "query": "{{ input.q }}"}}
    write_file(folder / "processes/ask.yaml", {"nodes": [node]})
    async with opened() as shop:
        await shop.run("ask", {"q": "samovar", "customer": "anna"})
        outdated = await shop.run("ask", {"q": "insulin", "customer": "oleg"})
        await shop.erase_customer("anna")
        assert [question.query for question in await shop.knowledge.unanswered()] == ["insulin"]
        await shop._runtimes.run_table.remove(outdated.id)
        assert await shop.knowledge.unanswered() == []


@pytest.mark.slow
def test_the_commands_sync_search_and_check(folder, sqlite_url):
    def run(*arguments):
        return deskhand(folder, *arguments, DESKHAND_DATABASE_URL=sqlite_url)

    knowledge = {"help": {"files": ["faq", "files/prices.pdf"]}}
    write_file(folder / "deskhand.yaml", {"name": "shop", "knowledge": knowledge})
    assert "files/prices.pdf: Nothing under files/ matches" in run("knowledge", "sync").stdout
    found = json.loads(run("knowledge", "search", "help", "returning tea", "--json").stdout)
    assert [each["title"] for each in found["results"]] == ["Returns"]
    assert "Leave out 'files/'" in run("check").stderr
    write_file(folder / "agents/support.yaml", {"instructions": "Help.", "knowledge": ["halp"]})
    assert "There is no knowledge 'halp'" in run("check").stderr


@pytest.mark.parametrize(
    ("pattern", "held"),
    [
        ("**", "a.md faq/b.md faq/old/c.pdf faq2/d.md"),
        ("*.md", "a.md"),
        ("**/*.md", "a.md faq/b.md faq2/d.md"),
        ("faq/*", "faq/b.md"),
        ("faq/**", "faq/b.md faq/old/c.pdf"),
        ("./faq/", "faq/b.md faq/old/c.pdf"),
    ],
)
def test_a_pattern_holds_only_what_it_names(pattern, held):
    paths = ["a.md", "faq/b.md", "faq/old/c.pdf", "faq2/d.md"]
    assert list(filter(KnowledgeSettings(files=pattern).holds_file, paths)) == held.split()
