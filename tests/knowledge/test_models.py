"""Embeddings and rerankers, behind a stand-in for their APIs."""

import asyncio
import random

import pytest

from deskhand import Project, limits
from deskhand.errors import InvalidProject
from deskhand.knowledge import vector_index
from tests.knowledge.conftest import FILES
from tests.support.projects import write_project
from tests.support.providers.retrieval import KEY, RetrievalServer


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(vector_index, "_PAUSES_SECONDS", (0,))
    with RetrievalServer() as server:
        yield server


def settings(**models):
    return {"deskhand.yaml": {"name": "shop", "knowledge": {"help": {"files": "faq", **models}}}}


@pytest.fixture
def folder(tmp_path, server):
    both = settings(embeddings=server.setting("embed"), reranker=server.setting("rank"))
    return write_project(tmp_path / "shop", both | FILES)


@pytest.fixture
def alone(migrated_folder):
    """Open a project with these models, on one kind of database."""

    def opened(env=None, **models):
        return Project.open(
            write_project(migrated_folder, settings(**models) | FILES), env=env or {}
        )

    return opened


async def found(shop, query, limit=5):
    return [result.source for result in await shop.knowledge.search("help", query, limit)]


async def test_meaning_finds_what_words_cannot_and_nothing_else(shop):
    assert await found(shop, "возврат") == ["faq/returns.md"]
    assert await found(shop, "salary") == []
    assert await shop.knowledge.model_problems("help") == {}


async def test_replicas_share_vectors_and_only_a_change_is_embedded(opened, folder, server):
    steps = []
    async with opened() as shop:
        await shop.knowledge.sync(on_progress=lambda *step: steps.append(step))
    assert steps[-1][0] == "Embedding"
    assert steps[-1][1] == steps[-1][2]
    server.embedded.clear()
    (folder / "files/faq/delivery.md").write_text("A parcel takes a week.")
    async with opened() as replica:
        await replica.knowledge.sync()
        assert await found(replica, "refund") == ["faq/returns.md"]
    assert server.embedded == ["A parcel takes a week.", "refund"]


async def test_vectors_are_swept_only_once_unused(opened, folder, clock):
    async with opened() as shop:
        await shop.knowledge.sync()
        database = shop._runtimes.knowledge_index.documents.database
        before = len(await database.fetch("SELECT 1 FROM knowledge_vectors"))
    (folder / "files/faq/delivery.md").unlink()
    clock.advance(seconds=limits.KNOWLEDGE_UNUSED_SECONDS + 1)
    async with opened() as shop:
        await shop.knowledge.sync()
        database = shop._runtimes.knowledge_index.documents.database
        assert len(await database.fetch("SELECT 1 FROM knowledge_vectors")) == before - 1


async def test_words_go_on_while_the_models_are_down(alone, server, caplog):
    server.status = 503
    async with alone(embeddings=server.setting("embed"), reranker=server.setting("rank")) as shop:
        (report,) = await shop.knowledge.sync()
        assert set(report.model_problems) == {"embeddings", "reranker"}
        assert await found(shop, "courier") == ["faq/delivery.md"]
        assert "HTTP 503" in (await shop.knowledge.model_problems("help"))["reranker"]
        assert "Searches go on without 'embeddings'" in caplog.text
        server.status = 200
        assert (await shop.knowledge.sync())[0].model_problems == {}
        assert await found(shop, "refund") == ["faq/returns.md"]


async def test_a_refused_passage_is_named_and_holds_up_no_other(opened, folder, server, clock):
    server.longest_text = 200
    (folder / "files/faq/long.md").write_text("Oolong " * 40)
    async with opened() as shop:
        (report,) = await shop.knowledge.sync()
        assert "1, the first in faq/long.md" in report.model_problems["embeddings"]
        assert await found(shop, "возврат") == ["faq/returns.md"]
        server.longest_text = 8000
        clock.advance(seconds=3600)
        assert await found(shop, "oolong") == ["faq/long.md"]
        assert "2 of 3" in (await shop.knowledge.model_problems("help"))["embeddings"]
        assert (await shop.knowledge.sync())[0].model_problems == {}


async def test_a_silent_model_is_waited_for_once(alone, server, monkeypatch):
    async with alone(embeddings=server.setting("embed")) as shop:
        await shop.knowledge.sync()
        monkeypatch.setattr(limits, "KNOWLEDGE_MODEL_SECONDS", 0.1)
        server.gate.clear()
        assert await found(shop, "courier") == ["faq/delivery.md"]
        monkeypatch.undo()
        assert await found(shop, "unopened") == ["faq/returns.md"]
        assert not any(b"unopened" in request.body for request in server.requests)
        assert "in time" in (await shop.knowledge.model_problems("help"))["embeddings"]


async def test_a_search_does_not_wait_for_many_vectors(alone, migrated_folder, server):
    write_project(
        migrated_folder, {"files/faq/many.md": "".join(f"# A{n}\n\nB\n\n" for n in range(70))}
    )
    searched, answer = asyncio.Event(), server.answer

    def only_queries(request):
        if b'["courier"]' not in request.body:
            asyncio.run_coroutine_threadsafe(searched.wait(), loop).result()
        return answer(request)

    loop, server.answer = asyncio.get_running_loop(), only_queries
    async with alone(embeddings=server.setting("embed")) as shop:
        assert await found(shop, "courier") == ["faq/delivery.md"]
        assert "0 of 72" in (await shop.knowledge.model_problems("help"))["embeddings"]
        searched.set()
        await shop.knowledge.sync()
        assert await found(shop, "refund") == ["faq/returns.md"]


async def test_another_model_under_the_same_name_replaces_the_vectors(alone, server):
    async with alone(embeddings=server.setting("embed")) as shop:
        await shop.knowledge.sync()
        server.common = [1.0, 1.0]
        assert await found(shop, "courier") == ["faq/delivery.md"]
        assert await found(shop, "refund") == ["faq/returns.md"]


async def test_a_provider_embeds_with_its_own_variables(alone, server):
    env = {"OPENAI_BASE_URL": f"{server.origin}/v1", "OPENAI_API_KEY": KEY}
    async with alone(env, embeddings="openai:text-embedding-3-small") as shop:
        assert await found(shop, "shipping") == ["faq/delivery.md"]


@pytest.mark.parametrize("scores", [(0.9, 0.01), (3.0, -4.0)])
async def test_a_reranker_orders_by_chances_or_by_logits(alone, migrated_folder, server, scores):
    write_project(migrated_folder, {f"files/faq/{n}.md": f"Oolong {n}." for n in ("one", "two")})
    async with alone(reranker=server.setting("rank")) as shop:
        for best in ("one", "two"):
            server.score = lambda _, text, best=best: scores[best not in text]
            assert (await found(shop, "oolong"))[0] == f"faq/{best}.md"


@pytest.mark.parametrize(
    ("models", "cause"),
    [
        ({"embeddings": "local:models/none.gguf"}, "There is no folder"),
        ({"embeddings": "local:files"}, "model.safetensors"),
        ({"embeddings": "openai:text-embedding-3-small"}, "OPENAI_API_KEY"),
        ({"embeddings": {"name": "e", "base_url": "localhost"}}, "not an http"),
    ],
)
async def test_sync_says_why_a_model_cannot_be_used(alone, models, cause):
    async with alone(**models) as shop:
        (report,) = await shop.knowledge.sync()
        assert cause in report.model_problems["embeddings"]
        assert await found(shop, "courier") == ["faq/delivery.md"]


@pytest.mark.parametrize(
    ("models", "advice"),
    [
        ({"embeddings": "text-embedding-3-small"}, "embeddings: Write local"),
        ({"embeddings": "opnai:text-embedding-3-small"}, "Did you mean 'openai'"),
        ({"reranker": "cohere:rerank-v3.5"}, "reranker: Write local"),
    ],
)
async def test_a_misspelt_model_is_refused_with_the_project(alone, models, advice):
    with pytest.raises(InvalidProject, match=advice):
        async with alone(**models):
            pass


async def test_no_model_hides_what_words_found(alone, migrated_folder, server):
    chance, words = random.Random(1), ["oolong", "sencha", "kettle", "refund", "parcel", "salary"]
    teas = {f"files/faq/{n}.md": f"{' '.join(chance.sample(words, 3))} {n}" for n in range(12)}
    write_project(migrated_folder, teas)
    queries = [" ".join(chance.sample(words, 2)) for _ in range(12)]
    async with alone() as shop:
        by_words = [await found(shop, query, 100) for query in queries]
    server.score = lambda *_: chance.choice([0, 0.3, 1])
    async with alone(embeddings=server.setting("embed"), reranker=server.setting("rank")) as shop:
        for query, expected in zip(queries, by_words, strict=True):
            given = await found(shop, query, 100)
            assert expected[0] in given[:3]
            assert set(expected) <= set(given)
