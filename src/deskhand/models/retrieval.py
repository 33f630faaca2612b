"""The models that help a search: embedders and rerankers, on this machine or behind an API."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from deskhand import limits
from deskhand.errors import ModelUnavailable

if TYPE_CHECKING:
    import httpx2
    import numpy as np
    from numpy.typing import NDArray
    from pydantic_ai.embeddings import EmbeddingModel

# Both are Apache-2.0, know some fifty languages, and are small enough for two cores.
LOCAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LOCAL_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"


class Embedder(Protocol):
    async def embed(self, texts: Sequence[str], *, query: bool = False) -> NDArray[np.float32]:
        """Return a row for each text, or raise `ModelUnavailable`."""


class Reranker(Protocol):
    async def rerank(self, query: str, texts: Sequence[str]) -> list[float]:
        """Return each text's relevance from 0 to 1, or raise `ModelUnavailable`."""


class RemoteEmbedder:
    def __init__(self, model: EmbeddingModel) -> None:
        self._model = model

    async def embed(self, texts: Sequence[str], *, query: bool = False) -> NDArray[np.float32]:
        import numpy as np

        name = self._model.model_name
        try:
            answer = await self._model.embed(texts, input_type="query" if query else "document")
            vectors = np.array(answer.embeddings, np.float32)
        # Each provider's client has errors of its own, and more for an answer of another shape.
        except Exception as error:
            status = getattr(error, "status_code", None)
            cause = f"HTTP {status}" if status else type(error).__name__
            raise _failed(name, cause, "embeddings") from None
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise _failed(name, "it did not give a vector for each text", "embeddings")
        return vectors


class RemoteReranker:
    """Speaks the `/rerank` of Cohere, Jina, Voyage, vLLM and llama.cpp."""

    def __init__(self, client: httpx2.AsyncClient, name: str, base_url: str, api_key: str) -> None:
        self._client = client
        self._name = name
        self._url = f"{base_url.rstrip('/').removesuffix('/rerank')}/rerank"
        self._headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}

    async def rerank(self, query: str, texts: Sequence[str]) -> list[float]:
        import httpx2

        try:
            response = await self._client.post(
                self._url,
                headers=self._headers,
                json={"model": self._name, "query": query, "documents": list(texts)},
                timeout=limits.KNOWLEDGE_MODEL_SECONDS,
            )
            answer = response.raise_for_status().json()
            results = answer["results"] if "results" in answer else answer["data"]
            by_place = {result["index"]: float(result["relevance_score"]) for result in results}
            scores = [by_place[place] for place in range(len(texts))]
        except httpx2.HTTPStatusError as error:
            raise _failed(self._name, f"HTTP {error.response.status_code}", "reranker") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise _failed(self._name, type(error).__name__, "reranker") from None
        except (ValueError, KeyError, TypeError):
            raise _failed(self._name, "it did not score each text", "reranker") from None
        if all(0 <= score <= 1 for score in scores):
            return scores
        # llama.cpp gives logits.
        return [(1 + math.tanh(score / 2)) / 2 for score in scores]


def _failed(name: str, cause: str, setting: str) -> ModelUnavailable:
    return ModelUnavailable(f"The model {name} failed ({cause}). Check the '{setting}' setting.")
