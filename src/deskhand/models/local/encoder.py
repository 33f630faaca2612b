"""Embeds and reranks on this machine, with CTranslate2 on threads of its own."""

import asyncio
import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import ctranslate2  # type: ignore[import-untyped]
import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from deskhand.errors import ModelUnavailable
from deskhand.models.local.threads import thread_count

Input = TypeVar("Input")

# A reranker's time grows faster than its text, and a search waits for it.
_PAIR_TOKENS = 320


class Encoder:
    """Each text is run alone. That is as quick on a CPU, and its result depends on no other."""

    def __init__(self, folder: Path) -> None:
        """Load a model that `bert.convert` wrote. This blocks for a second or two."""
        self._threads = thread_count()
        try:
            self._about = json.loads((folder / "about.json").read_bytes())
            self._tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
            self._model = ctranslate2.Encoder(
                str(folder), compute_type="auto", inter_threads=self._threads, intra_threads=1
            )
        except (OSError, RuntimeError, ValueError) as error:
            raise ModelUnavailable(
                f"Cannot load {folder}: {error}. Delete that folder to have it made again."
            ) from None
        self._pool = ThreadPoolExecutor(self._threads, "deskhand-encoder")
        self.is_reranker = "classifier" in self._about

    async def embed(self, texts: Sequence[str], *, query: bool = False) -> NDArray[np.float32]:
        prompts = self._about["prompts"] or {}
        prompt = prompts.get("query") if query else prompts.get("document", prompts.get("passage"))
        return np.stack(await self._each(self._vector, [(prompt or "") + text for text in texts]))

    async def rerank(self, query: str, texts: Sequence[str]) -> list[float]:
        return await self._each(self._relevance, [(query, text) for text in texts])

    def _vector(self, text: str) -> NDArray[np.float32]:
        states = np.array(self._forward(text, self._about["max_tokens"]).last_hidden_state)[0]
        pooled = states.mean(axis=0) if self._about["pooling"] == "mean" else states[0]
        return np.array(pooled, np.float32)

    def _relevance(self, pair: tuple[str, str]) -> float:
        output = self._forward(pair, min(self._about["max_tokens"], _PAIR_TOKENS))
        head = self._about["classifier"]
        logit = np.array(output.pooler_output)[0] @ head["weights"] + head["bias"]
        return float(1 / (1 + np.exp(-logit)))

    def _forward(self, text: str | tuple[str, str], max_tokens: int) -> Any:
        tokens = self._tokenizer.encode(
            text,
            encode_special_tokens=True,
            padding=None,
            truncation=Truncation(max_length=max_tokens),
        )
        return self._model.forward_batch([tokens.ids], token_type_ids=[tokens.type_ids])

    async def _each(self, work: Callable[[Input], Any], inputs: list[Input]) -> list[Any]:
        """Queue only a few at a time, so that a query never waits behind a batch of passages."""
        turns = asyncio.Semaphore(self._threads)

        async def one(item: Input) -> Any:
            async with turns:
                return await asyncio.wrap_future(self._pool.submit(work, item))

        return await asyncio.gather(*map(one, inputs))
