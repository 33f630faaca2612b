"""Keeps rows in a temporary file, so that memory does not grow with their number."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, TypeVar

T = TypeVar("T")

# A batch is as much as the event loop handles without making way for others.
_BATCH_ROWS = 500
_BATCH_CHARS = 1024 * 1024


def write(file: IO[bytes], rows: Iterable[T], chars: Callable[[T], int] = lambda _: 0) -> int:
    """Write the rows, and return how many there were."""
    batch: list[T] = []
    total = size = 0
    for row in rows:
        batch.append(row)
        total, size = total + 1, size + chars(row)
        if len(batch) == _BATCH_ROWS or size > _BATCH_CHARS:
            pickle.dump(batch, file)
            batch, size = [], 0
    if batch:
        pickle.dump(batch, file)
    return total


def batches(file: IO[bytes]) -> Iterator[list[Any]]:
    file.seek(0)
    while True:
        try:
            yield pickle.load(file)
        except EOFError:
            return


def rows(file: IO[bytes]) -> Iterator[Any]:
    return (row for batch in batches(file) for row in batch)
