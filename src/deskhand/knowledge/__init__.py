"""Documents and sites, indexed for search.

`splitting` cuts a document into passages and `terms` finds their words. `documents` stores both,
under a hash of the content, and `indexing` fills it. A `Corpus` is the documents that one version
of the project gives a name, with their `word_index` in memory. `Knowledge` searches one.
"""

from deskhand.knowledge.knowledge import Knowledge, SyncReport
from deskhand.knowledge.results import SearchResult

__all__ = ["Knowledge", "SearchResult", "SyncReport"]
