"""A corpus's vectors in memory. It can be searched while they are still being made."""

import asyncio
import random
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from deskhand import limits
from deskhand.errors import ModelUnavailable
from deskhand.knowledge.corpus import Corpus
from deskhand.knowledge.splitting import Passage
from deskhand.knowledge.vectors import Vectors
from deskhand.models.retrieval import Embedder

# Hugging Face's server takes no more in a request, and the others take at least as many.
_BATCH = 32
_PAUSES_SECONDS = (0.5, 2)
_STORED = np.dtype("<f2")

# Unrelated texts are 0.05 alike to one model and 0.75 to another. These show which it is.
_UNRELATED = {
    passage.hash: passage.text
    for text in (
        "The moons of Neptune were named after minor gods of the sea.",
        "A sonnet has fourteen lines, and ends with a rhyming couplet.",
        "Лишайники медленно растут на северных склонах гранитных скал.",
        "นกกระเรียนอพยพข้ามเทือกเขาในฤดูใบไม้ร่วง",
    )
    for passage in [Passage(text, "", None)]
}


class VectorIndex:
    def __init__(self, stored: Vectors) -> None:
        self._stored = stored
        self._rows: dict[str, list[int]] = {}
        self._matrix = np.zeros((0, 0), np.float32)
        self._size = 0
        self._missing: set[str] = set()
        self.searchable = asyncio.Event()
        """This is set once the stored vectors are loaded, and any few others have been tried."""
        self.is_stale = False
        """The model has changed, so this index must be replaced."""

    @property
    def progress(self) -> tuple[int, int]:
        """Return how many different passages have a vector, and how many there are."""
        passages = self._rows.keys() - _UNRELATED.keys()
        return len(passages - self._missing), len(passages)

    async def fill(
        self,
        corpus: Corpus,
        embedder: Callable[[], Awaitable[Embedder]],
        on_progress: Callable[[int, int], None],
    ) -> list[int]:
        """Load the stored vectors and make the rest, or raise `ModelUnavailable`.

        Return the positions of the passages that the model refuses while it takes others.
        """
        try:
            await self._load(corpus)
            return await self._embed_missing(corpus, embedder, on_progress)
        finally:
            self.searchable.set()

    async def closeness(self, query: NDArray[np.float32]) -> NDArray[np.float32] | None:
        """Say how close each passage is: 0 for an unrelated text or no vector, 1 for the same."""
        await self.searchable.wait()
        if not self._matrix.size or not self._missing.isdisjoint(_UNRELATED):
            return None
        await self._check_width(len(query))
        # Unlike a product of matrices, this starts no threads that would spin beside the model's.
        cosines = await asyncio.to_thread(np.einsum, "ij,j->i", self._matrix, _unit(query))
        usual = float(np.median(cosines[self._size :]))
        closeness: NDArray[np.float32] = (cosines[: self._size] - usual) / max(1 - usual, 0.01)
        closeness[[row for hash in self._missing for row in self._rows[hash]]] = 0
        return closeness

    async def _load(self, corpus: Corpus) -> None:
        if not self._rows:
            rows = defaultdict(list)
            for row, hash in enumerate([*await corpus.hashes(), *_UNRELATED]):
                rows[hash].append(row)
            self._rows, self._size, self._missing = dict(rows), corpus.size, set(rows)
        hashes = sorted(self._rows)
        for at in range(0, len(hashes), 2000):
            await self._put(await self._stored.use(hashes[at : at + 2000]))
            await asyncio.sleep(0)

    async def _embed_missing(
        self,
        corpus: Corpus,
        embedder: Callable[[], Awaitable[Embedder]],
        on_progress: Callable[[int, int], None],
    ) -> list[int]:
        # Replicas take the passages in different orders, and so share the work.
        missing = random.sample(sorted(self._missing), len(self._missing))
        missing.sort(key=lambda hash: hash not in _UNRELATED)
        waiting = deque(missing[at : at + _BATCH] for at in range(0, len(missing), _BATCH))
        if len(waiting) > 1:
            self.searchable.set()
        pauses, failed_alone = iter(_PAUSES_SECONDS), set[str]()
        while waiting:
            model, batch = await embedder(), waiting.popleft()
            try:
                await self._embed(corpus, model, batch)
            except ModelUnavailable:
                self.searchable.set()
                if self.is_stale:
                    raise
                if (len(batch) == 1 and batch[0] in _UNRELATED) or not await _is_up(model):
                    if (pause := next(pauses, None)) is None:
                        raise
                    waiting.append(batch)
                    await asyncio.sleep(pause)
                elif half := len(batch) // 2:
                    # Halving finds the passage that the model refuses, and frees the others.
                    waiting += [batch[:half], batch[half:]]
                elif batch[0] not in failed_alone:
                    # One failure may be chance, such as a rate limit.
                    failed_alone.add(batch[0])
                    waiting.append(batch)
            else:
                pauses = iter(_PAUSES_SECONDS)
                on_progress(len(missing) - len(self._missing), len(missing))
        return sorted(self._rows[hash][0] for hash in failed_alone & self._missing)

    async def _embed(self, corpus: Corpus, model: Embedder, batch: list[str]) -> None:
        await self._put(await self._stored.use(batch))
        batch = [hash for hash in batch if hash in self._missing]
        passages = await corpus.passages([self._rows[h][0] for h in batch if h not in _UNRELATED])
        texts = {hash: _UNRELATED[hash] for hash in batch if hash in _UNRELATED}
        texts |= {passage.hash: passage.in_context for passage in passages.values()}
        if not texts:
            return
        try:
            async with asyncio.timeout(limits.KNOWLEDGE_BATCH_SECONDS):
                vectors = _unit(await model.embed(list(texts.values()))).astype(_STORED)
        except TimeoutError:
            raise ModelUnavailable("The model for 'embeddings' did not answer in time.") from None
        made = {hash: vector.tobytes() for hash, vector in zip(texts, vectors, strict=True)}
        await self._stored.add(made)
        await self._put(made)

    async def _put(self, vectors: Mapping[str, bytes]) -> None:
        for hash, stored in vectors.items():
            vector = np.frombuffer(stored, _STORED)
            if not self._matrix.size:
                self._matrix = np.zeros((self._size + len(_UNRELATED), len(vector)), np.float32)
            await self._check_width(len(vector))
            self._matrix[self._rows[hash]] = vector
            self._missing.discard(hash)

    async def _check_width(self, width: int) -> None:
        if width != self._matrix.shape[1]:
            await self._stored.keep_only(width * _STORED.itemsize)
            self.is_stale = True
            raise ModelUnavailable(
                "The model for 'embeddings' now gives vectors of another size, "
                "so the passages will be embedded again."
            )


async def _is_up(model: Embedder) -> bool:
    """Try a harmless text, since servers refuse a long one with the status of an outage too."""
    try:
        async with asyncio.timeout(limits.KNOWLEDGE_MODEL_SECONDS):
            await model.embed(["Green tea"])
    except (ModelUnavailable, TimeoutError):
        return False
    return True


def _unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)
