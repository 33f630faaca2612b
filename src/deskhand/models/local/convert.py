"""Safetensors to an 8-bit GGUF file, without torch, for models built like SmolLM2."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from deskhand.errors import ModelUnavailable

log = logging.getLogger("deskhand.models")

_Q8 = gguf.GGMLQuantizationType.Q8_0
# llama.cpp knows each way of splitting text by a name, and a wrong one garbles quietly.
_SPLITTERS = {("Digits", "ByteLevel"): "smollm", ("ByteLevel",): "gpt-2"}


def convert(folder: Path, target: Path) -> None:
    """Write `target` unless it is there. It appears whole or not at all."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_suffix(".partial")
    with FileLock(target.with_suffix(".lock")):
        if target.exists():
            return
        writer = gguf.GGUFWriter(partial, "llama")
        try:
            _write(folder, writer)
            writer.close()
            partial.replace(target)
        except (KeyError, TypeError, ValueError, SafetensorError) as error:
            raise ModelUnavailable(
                f"Cannot convert the model in {folder}: {error!r}. Use a GGUF build of it."
            ) from None
        finally:
            writer.close()
            partial.unlink(missing_ok=True)


def _write(folder: Path, writer: gguf.GGUFWriter) -> None:
    config = _read(folder / "config.json")
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    if config["model_type"] != "llama" or rope.get("rope_type", rope.get("type")) not in (
        None,
        "default",
    ):
        raise _unsupported(f"architecture ({config['model_type']})")
    config = {"num_key_value_heads": config["num_attention_heads"], **config, **rope}
    _add_shape(writer, config)
    _add_tokenizer(writer, folder, config["vocab_size"])
    log.info("Converting the model to GGUF. This happens once.")
    for name, tensor in _tensors(folder, config):
        if tensor.ndim == 2 and tensor.shape[1] % gguf.GGML_QUANT_SIZES[_Q8][0] == 0:
            writer.add_tensor(name, gguf.quantize(tensor, _Q8), raw_dtype=_Q8)
        else:
            writer.add_tensor(name, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    head_size = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(config.get("rope_theta", 10_000))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_tokenizer(writer: gguf.GGUFWriter, folder: Path, size: int) -> None:
    tokenizer, settings = _read(folder / "tokenizer.json"), _read(folder / "tokenizer_config.json")
    splitter = tokenizer.get("pre_tokenizer") or {}
    steps = tuple(step.get("type") for step in splitter.get("pretokenizers", [splitter]))
    if steps not in _SPLITTERS:
        raise _unsupported("tokenizer")
    tokens = [f"[unused {number}]" for number in range(size)]
    kinds = [gguf.TokenType.UNUSED] * size
    for text, number in tokenizer["model"]["vocab"].items():
        tokens[number], kinds[number] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], kinds[added["id"]] = added["content"], kind
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_SPLITTERS[steps])
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(tokens.index(settings.get("bos_token") or settings["eos_token"]))
    writer.add_eos_token_id(tokens.index(settings["eos_token"]))
    writer.add_add_bos_token(bool(settings.get("add_bos_token")))
    template = folder / "chat_template.jinja"
    writer.add_chat_template(
        template.read_text(encoding="utf-8") if template.exists() else settings["chat_template"]
    )


def _tensors(folder: Path, config: dict[str, Any]) -> Iterator[tuple[str, NDArray[np.float32]]]:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for path in sorted(folder.glob("model*.safetensors")):
        with safe_open(path, framework="numpy") as file:
            for stored in file.keys():  # noqa: SIM118
                if (name := names.get_name(stored, try_suffixes=(".weight", ".bias"))) is None:
                    raise _unsupported(f"tensor {stored}")
                tensor = file.get_tensor(stored).astype(np.float32)
                if count := heads.get(stored.split(".")[-2]):
                    # Transformers keeps a head's rotary halves apart; llama.cpp interleaves them.
                    halves = tensor.reshape(count, 2, -1, *tensor.shape[1:])
                    tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
                yield name, tensor


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _unsupported(part: str) -> ModelUnavailable:
    return ModelUnavailable(
        f"Deskhand cannot convert this model's {part}. Name a GGUF build of it after 'local:'."
    )
