"""Local embedders and rerankers, beside a plain forward pass over the same weights."""

import json
import math
import os
from unittest.mock import patch

import numpy as np
import pytest
from safetensors.numpy import save_file

from deskhand import Project
from deskhand.errors import ModelUnavailable
from tests.support.projects import write_project

# The download needs this machine's cache and authorities, which tests are otherwise kept from.
MACHINE = dict(os.environ)
WORDS = ["[UNK]", "[CLS]", "[SEP]", "green", "tea", "is", "sold", "by", "weight"]
WIDTH = 32


def write_model(folder, architecture):
    """Write a tiny model with random weights, named as Transformers names them."""
    roberta, chance, tensors = architecture.startswith("XLM"), np.random.default_rng(1), {}
    layer = "encoder.layer.0."
    for name, rows in {"word": len(WORDS), "position": 12, "token_type": 2}.items():
        tensors[f"embeddings.{name}_embeddings.weight"] = chance.normal(0, 1, (rows, WIDTH))
    for name in ("embeddings", f"{layer}attention.output", f"{layer}output"):
        tensors[f"{name}.LayerNorm.weight"] = chance.normal(1, 0.1, WIDTH)
        tensors[f"{name}.LayerNorm.bias"] = chance.normal(0, 0.1, WIDTH)
    parts = "attention.self.query attention.self.key attention.self.value attention.output.dense"
    linear = [layer + part for part in [*parts.split(), "intermediate.dense", "output.dense"]]
    head = (
        ["classifier.dense", "classifier.out_proj"] if roberta else ["pooler.dense", "classifier"]
    )
    for name in [*linear, *head]:
        rows = 1 if name == head[1] else WIDTH
        tensors[f"{name}.weight"] = chance.normal(0, 0.2, (rows, WIDTH))
        tensors[f"{name}.bias"] = chance.normal(0, 0.1, rows)
    config = {
        "model_type": "xlm-roberta" if roberta else "bert",
        "architectures": [architecture],
        "hidden_act": "gelu",
        "layer_norm_eps": 1e-5,
        "num_attention_heads": 2,
        "num_hidden_layers": 1,
        "pad_token_id": 1,
        "vocab_size": len(WORDS),
    }
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {
            "type": "WordLevel",
            "unk_token": "[UNK]",
            "vocab": {w: n for n, w in enumerate(WORDS)},
        },
    }
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    save_file({k: v.astype(np.float32) for k, v in tensors.items()}, folder / "model.safetensors")
    return tensors, head


def dense(tensors, name, x):
    return x @ tensors[f"{name}.weight"].T + tensors[f"{name}.bias"]


def forward(tensors, ids, types, first_position=0):
    def norm(name, x):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return x * tensors[f"{name}.LayerNorm.weight"] + tensors[f"{name}.LayerNorm.bias"]

    rows = {"word": ids, "token_type": types, "position": np.arange(len(ids)) + first_position}
    x = sum(tensors[f"embeddings.{name}_embeddings.weight"][at] for name, at in rows.items())
    x, at = norm("embeddings", x), "encoder.layer.0."
    q, k, v = (
        dense(tensors, f"{at}attention.self.{part}", x).reshape(len(ids), 2, -1).swapaxes(0, 1)
        for part in ("query", "key", "value")
    )
    weights = np.exp(q @ k.swapaxes(1, 2) / math.sqrt(WIDTH / 2))
    mixed = (weights / weights.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(x.shape)
    x = norm(f"{at}attention.output", x + dense(tensors, f"{at}attention.output.dense", mixed))
    inner = dense(tensors, f"{at}intermediate.dense", x)
    inner *= (1 + np.vectorize(math.erf)(inner / math.sqrt(2))) / 2
    return norm(f"{at}output", x + dense(tensors, f"{at}output.dense", inner))


async def test_an_embedder_gives_the_mean_of_its_tokens(models_with, tmp_path):
    tensors, _ = write_model(tmp_path / "tiny", "BertModel")
    models = models_with()
    vectors = await (await models.embedder("local:tiny")).embed(["green tea", "tea " * 99])
    assert vectors[0] == pytest.approx(forward(tensors, [1, 3, 4, 2], [0]).mean(0), abs=0.08)
    assert vectors[1] == pytest.approx(forward(tensors, [1, *[4] * 10, 2], [0]).mean(0), abs=0.08)
    with pytest.raises(ModelUnavailable, match="for the 'embeddings' setting"):
        await models.reranker("local:tiny")


@pytest.mark.parametrize(("family", "first_position"), [("Bert", 0), ("XLMRoberta", 2)])
async def test_a_reranker_scores_a_pair(models_with, tmp_path, family, first_position):
    tensors, head = write_model(tmp_path / "tiny", f"{family}ForSequenceClassification")
    (score,) = await (await models_with().reranker("local:tiny")).rerank("tea", ["by weight"])
    states = forward(tensors, [1, 4, 2, 7, 8, 2], [0, 0, 0, 1, 1, 1], first_position)
    logit = dense(tensors, head[1], np.tanh(dense(tensors, head[0], states[0])))[0]
    assert math.log(score / (1 - score)) == pytest.approx(logit, abs=0.05)


async def test_broken_weights_are_named_and_leave_nothing(models_with, tmp_path):
    write_model(tmp_path / "tiny", "BertModel")
    (tmp_path / "tiny/model.safetensors").write_bytes(b"half")
    with pytest.raises(ModelUnavailable, match="Cannot convert"):
        await models_with().embedder("local:tiny")
    assert not list(tmp_path.glob("cache/models/*.[cp]*"))


@pytest.mark.slow
async def test_the_default_models_answer_across_languages(migrated_folder):
    knowledge = {"help": {"files": "**", "embeddings": "local", "reranker": "local"}}
    files = {
        "deskhand.yaml": {"name": "shop", "knowledge": knowledge},
        "files/returns.md": "Unopened tea can be returned within 14 days for a full refund.",
        "files/delivery.md": "A courier brings your parcel in two days.",
        "files/hours.md": "We are open from nine to six, and closed on Sundays.",
    }
    expected = {
        "Можно ли вернуть деньги за чай?": ["returns.md"],
        "ร้านเปิดกี่โมง": ["hours.md"],
        "Кто выиграл чемпионат мира по футболу?": [],
    }
    hub = {name: value for name, value in MACHINE.items() if not name.startswith("DESKHAND_")}
    with patch.dict(os.environ, hub, clear=True):
        async with Project.open(write_project(migrated_folder, files)) as shop:
            assert (await shop.knowledge.sync())[0].model_problems == {}
            for query, sources in expected.items():
                assert [r.source for r in await shop.knowledge.search("help", query, 1)] == sources
