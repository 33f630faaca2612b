"""One file for each part of the console. A view parses, calls down and renders."""

from deskhand.server.console.views import (
    access,
    agents,
    answering,
    cache,
    channels,
    chat,
    collection,
    conversations,
    customers,
    data,
    draft,
    inbox,
    knowledge,
    overview,
    processes,
    publications,
    record,
    rules,
    sandbox,
    scenarios,
    signing_in,
    transfer,
    trial,
)

ALL_PAGES = [
    part.pages
    for part in (
        *(signing_in, data, collection, rules, record, transfer),
        *(channels, conversations, customers, processes, scenarios, draft, trial, sandbox),
        *(inbox, answering, overview, agents, knowledge, chat, publications, cache, access),
    )
]
