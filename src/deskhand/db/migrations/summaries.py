"""Works out from the log what the overview and the search keep beside it."""

import sqlalchemy as sa

from deskhand.text.signatures import signature
from deskhand.text.terms import phrase_key, search_words

_WITH_PERSON = (
    "event IN ('handed_off', 'out_of_hours', 'taken') OR status = 'held'"
    " OR (author = 'person' AND status != 'internal')"
)
_EARLIER = (
    "OVER (PARTITION BY project, conversation ORDER BY slot"
    " ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"
)
_ACTIVITY = f"""
    INSERT INTO activity (project, channel, slot, conversation, active_before, person_before,
        turns, failed_turns, unpriced_turns, input_tokens, output_tokens, cost)
    SELECT project,
        (SELECT coalesce(channel, '') FROM conversations
            WHERE project = slots.project AND id = slots.conversation),
        slot, conversation,
        CASE WHEN active > 0
            THEN coalesce(max(CASE WHEN active > 0 THEN slot END) {_EARLIER}, 0) END,
        CASE WHEN person > 0
            THEN coalesce(max(CASE WHEN person > 0 THEN slot END) {_EARLIER}, 0) END,
        turns, failed, unpriced, input_tokens, output_tokens, cost
    FROM (
        SELECT m.project, m.conversation, m.number / 900000 AS slot,
            count(*) FILTER (WHERE author = 'customer' OR {_WITH_PERSON}) AS active,
            count(*) FILTER (WHERE {_WITH_PERSON}) AS person,
            count(t.number) AS turns, count(t.error) AS failed,
            count(*) FILTER (WHERE cost IS NULL AND input_tokens + output_tokens > 0) AS unpriced,
            coalesce(sum(input_tokens), 0) AS input_tokens,
            coalesce(sum(output_tokens), 0) AS output_tokens, coalesce(sum(cost), 0) AS cost
        FROM messages m LEFT JOIN turns t ON t.project = m.project
            AND t.conversation = m.conversation AND t.number = m.turn AND t.reply_message = m.number
        GROUP BY 1, 2, 3
    ) AS slots
    WHERE active + turns > 0 ORDER BY slot
"""
# A wait ends at a person's first reply, unless the conversation went back to the agent before it.
_HANDOFFS = """
    SELECT project, conversation, number, text, event, (
        SELECT CASE WHEN author = 'person' THEN at - handoff.at END FROM messages
        WHERE project = handoff.project AND conversation = handoff.conversation
            AND number > handoff.number AND handoff.event = 'handed_off'
            AND (event IN ('released', 'returned') OR (author = 'person' AND status != 'internal'))
        ORDER BY number LIMIT 1
    )
    FROM messages handoff WHERE event IN ('handed_off', 'out_of_hours')
"""


def fill_figures(connection: sa.Connection) -> None:
    connection.execute(sa.text(_ACTIVITY))
    found = connection.execute(sa.text(_HANDOFFS)).all()
    rows = [
        (*key, phrase_key(text), event == "handed_off", waited)
        for *key, text, event, waited in found
    ]
    _insert(connection, "handoffs", rows)


def fill_signatures(connection: sa.Connection) -> None:
    select = sa.text(
        "SELECT project, conversation, page, words FROM message_words"
        " WHERE (project, conversation, page) > (:project, :conversation, :page)"
        " ORDER BY project, conversation, page LIMIT 1000"
    )
    after = {"project": -1, "conversation": "", "page": 0}
    while found := connection.execute(select, after).all():
        rows = [(*key, *signature(search_words(words))) for *key, words in found]
        _insert(connection, "word_signatures", rows)
        after = dict(zip(after, found[-1], strict=False))


def _insert(connection: sa.Connection, table: str, rows: list[tuple[object, ...]]) -> None:
    if rows:
        mark = "?" if connection.dialect.name == "sqlite" else "%s"
        marks = ", ".join([mark] * len(rows[0]))
        connection.exec_driver_sql(f"INSERT INTO {table} VALUES ({marks})", rows)
