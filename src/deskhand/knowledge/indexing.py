"""Reads, cuts and stores the documents that the index lacks."""

import asyncio
from collections.abc import Callable, Sequence

from deskhand.documents.workers import run_on_text
from deskhand.errors import ContentTooLarge, FileNotFound, TimedOut, UnsupportedContent
from deskhand.knowledge.documents import Documents, NewDocument
from deskhand.knowledge.sources import Source, SourceChanged
from deskhand.knowledge.splitting import split_document

# The parsers are shared with the web, which must not wait for a long sync.
_READ_AT_ONCE = 2
_PASSAGES_PER_COMMIT = 1000

OnProgress = Callable[[str, int, int], None]
"""It is told what is being done, how many of them are done, and how many there are."""


async def index_missing(
    documents: Documents, sources: Sequence[Source], on_progress: OnProgress | None = None
) -> set[str]:
    """Index each document that is not stored yet, and return their ids."""
    stored = await documents.use([source.document for source in sources])
    missing = {each.document: each for each in sources if each.document not in stored}
    waiting, done = iter(missing.values()), 0

    async def work() -> None:
        nonlocal done
        batch: list[NewDocument] = []
        size = 0
        for source in waiting:
            if document := await _read(source):
                batch.append(document)
                size += len(document.passages) + 1
            if size >= _PASSAGES_PER_COMMIT:
                await documents.add(batch)
                await documents.database.make_way()
                batch, size = [], 0
            done += 1
            if on_progress:
                on_progress("Indexing", done, len(missing))
        if batch:
            await documents.add(batch)

    workers = [asyncio.create_task(work()) for _ in range(_READ_AT_ONCE)]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()
        await asyncio.wait(workers)
    return set(missing)


async def _read(source: Source) -> NewDocument | None:
    from deskhand.knowledge.word_index import postings_of

    try:
        text = await source.read()
        passages = await run_on_text(split_document, text.markdown, text.title, text.has_pages)
    except SourceChanged:
        return None
    except (UnsupportedContent, ContentTooLarge, TimedOut, FileNotFound) as error:
        return NewDocument(source.document, error=error.message)
    if not passages:
        return NewDocument(source.document, error="It has no text.")
    postings = await asyncio.to_thread(postings_of, [each.in_context for each in passages])
    return NewDocument(source.document, text.title, passages, postings)
