"""Converts a BERT or XLM-RoBERTa model from safetensors to CTranslate2's 8-bit form."""

import json
import logging
import shutil
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from ctranslate2 import specs  # type: ignore[import-untyped]
from filelock import FileLock
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file

from deskhand.errors import ModelUnavailable

log = logging.getLogger("deskhand.models")

Tensors = dict[str, NDArray[np.float32]]

_POOLINGS = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "first"}
_PLAIN_MODULES = ("Transformer", "Pooling", "Normalize")


def convert(folder: Path, target: Path) -> None:
    """Write the folder `target` unless it is there. It appears whole or not at all."""
    partial = target.with_suffix(".partial")
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if target.exists():
            return
        try:
            partial.mkdir(exist_ok=True)
            _write(folder, partial)
            partial.replace(target)
        except (KeyError, TypeError, ValueError, SafetensorError) as error:
            raise ModelUnavailable(f"Cannot convert the model in {folder}: {error!r}.") from None
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _write(folder: Path, target: Path) -> None:
    config = _read(folder / "config.json")
    if config["model_type"] not in ("bert", "xlm-roberta") or config["hidden_act"] != "gelu":
        raise _unsupported(f"architecture ({config['model_type']})")
    log.info("Converting the model. This happens once.")
    tensors: Tensors = {
        name.removeprefix("bert.").removeprefix("roberta."): tensor.astype(np.float32, copy=False)
        for path in sorted(folder.glob("model*.safetensors"))
        for name, tensor in load_file(path).items()
    }
    # RoBERTa counts positions from after its padding token.
    first = config["pad_token_id"] + 1 if config["model_type"] == "xlm-roberta" else 0
    positions = tensors["embeddings.position_embeddings.weight"][first:]
    ranks = any(name.endswith("SequenceClassification") for name in config["architectures"])
    encoder = _encoder(config, tensors)
    encoder.position_encodings.encodings = positions
    spec = specs.TransformerEncoderModelSpec(encoder, pooling_layer=ranks)
    trained = _read(folder / "sentence_bert_config.json", {}).get("max_seq_length")
    about: dict[str, Any] = {"max_tokens": min(len(positions), trained or len(positions))}
    if ranks:
        about["classifier"] = _classifier(spec, tensors)
    else:
        about["pooling"] = _pooling(folder)
        about["prompts"] = _read(folder / "config_sentence_transformers.json", {}).get("prompts")
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    # The model is given numbers of tokens, so their names are never read.
    spec.register_vocabulary(list(map(str, range(config["vocab_size"]))))
    spec.config.unk_token = "0"
    spec.validate()
    spec.optimize("int8")
    spec.save(str(target))
    shutil.copyfile(folder / "tokenizer.json", target / "tokenizer.json")
    (target / "about.json").write_text(json.dumps(about), encoding="utf-8")


def _encoder(config: dict[str, Any], tensors: Tensors) -> Any:
    encoder = specs.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=specs.Activation.GELU,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=specs.EmbeddingsMerge.ADD,
    )
    encoder.scale_embeddings = False
    encoder.embeddings[0].weight = tensors["embeddings.word_embeddings.weight"]
    encoder.embeddings[1].weight = tensors["embeddings.token_type_embeddings.weight"]
    _set_norm(encoder.layernorm_embedding, tensors, "embeddings.LayerNorm")
    for number, layer in enumerate(encoder.layer):
        at = f"encoder.layer.{number}"
        attention = layer.self_attention
        fused = (f"{at}.attention.self.{part}" for part in ("query", "key", "value"))
        _set_linear(attention.linear[0], tensors, *fused)
        _set_linear(attention.linear[1], tensors, f"{at}.attention.output.dense")
        _set_norm(attention.layer_norm, tensors, f"{at}.attention.output.LayerNorm")
        _set_linear(layer.ffn.linear_0, tensors, f"{at}.intermediate.dense")
        _set_linear(layer.ffn.linear_1, tensors, f"{at}.output.dense")
        _set_norm(layer.ffn.layer_norm, tensors, f"{at}.output.LayerNorm")
    return encoder


def _classifier(spec: Any, tensors: Tensors) -> dict[str, Any]:
    """Give the first layer of the reranker's head to the model, and return the last."""
    first, last = "pooler.dense", "classifier"
    if "classifier.dense.weight" in tensors:
        first, last = "classifier.dense", "classifier.out_proj"
    if len(tensors[f"{last}.bias"]) != 1:
        raise _unsupported("classifier, which gives more than one score")
    _set_linear(spec.pooler_dense, tensors, first)
    return {
        "weights": tensors[f"{last}.weight"][0].tolist(),
        "bias": tensors[f"{last}.bias"].item(),
    }


def _pooling(folder: Path) -> str:
    for module in _read(folder / "modules.json", []):
        if (kind := module["type"].rpartition(".")[2]) not in _PLAIN_MODULES:
            raise _unsupported(f"{kind} layer")
    settings = _read(folder / "1_Pooling" / "config.json", {"pooling_mode_mean_tokens": True})
    modes = [key for key, chosen in settings.items() if key.startswith("pooling_mode") and chosen]
    if len(modes) != 1 or modes[0] not in _POOLINGS:
        raise _unsupported("pooling")
    return _POOLINGS[modes[0]]


def _set_linear(spec: Any, tensors: Tensors, *names: str) -> None:
    spec.weight = np.concatenate([tensors[f"{name}.weight"] for name in names])
    spec.bias = np.concatenate([tensors[f"{name}.bias"] for name in names])


def _set_norm(spec: Any, tensors: Tensors, name: str) -> None:
    spec.gamma, spec.beta = tensors[f"{name}.weight"], tensors[f"{name}.bias"]


def _read(path: Path, default: Any = None) -> Any:
    return json.loads(path.read_bytes()) if default is None or path.exists() else default


def _unsupported(part: str) -> ModelUnavailable:
    return ModelUnavailable(
        f"Deskhand cannot run this model's {part}. Name a BERT or XLM-RoBERTa model after "
        "'local:', or serve this one and give its {name, base_url}."
    )
