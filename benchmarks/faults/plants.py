"""Real faults, put into the database behind the replicas' backs, which the checks must find."""

_SOME = "mod(number, 3) = 0 AND error IS NULL"

PLANTS = {
    # Claims that do not hold.
    "double-claim": ["UPDATE records SET expires_at = 0 WHERE collection = 'leases'"],
    # Commits that are acknowledged before they are logged, and so do not survive a crash.
    "lost-write": [
        "ALTER SYSTEM SET synchronous_commit = off",
        "ALTER SYSTEM SET wal_writer_delay = '10s'",
        "SELECT pg_reload_conf()",
    ],
    # The latest transfer loses one of its two sides.
    "half-commit": [
        "UPDATE records SET value = coalesce((SELECT value FROM record_changes AS past"
        " WHERE (past.project, past.collection, past.key)"
        " = (records.project, records.collection, records.key)"
        " AND past.version < records.version ORDER BY past.version DESC LIMIT 1), value)"
        " WHERE version = (SELECT max(version) FROM records WHERE collection = 'accounts')"
    ],
    "expired-read": [
        "UPDATE records SET expires_at = expires_at + 5 WHERE collection = 'sessions'",
    ],
    "quota-overshoot": ["UPDATE record_ledgers SET records = records - 1"],
    # Waits that nobody will end.
    "unfinished-run": ["UPDATE runs SET due_at = NULL WHERE status = 'waiting'"],
    # Messages that vanish after they were acknowledged.
    "lost-message": [f"DELETE FROM messages WHERE status = 'waiting' AND {_SOME}"],
    # Messages that get a second turn. The column `error` marks those that were tampered with.
    "double-answer": [
        f"UPDATE messages SET status = 'waiting', error = '' WHERE status = 'answered' AND {_SOME}"
    ],
    # Replies that are delivered again.
    "repeated-part": [
        "UPDATE messages SET status = 'pending', parts_sent = 0, error = ''"
        f" WHERE status = 'sent' AND parts_sent > 0 AND {_SOME}"
    ],
    # Messages that are held back while later ones are answered.
    "misordered-answer": [
        f"UPDATE messages SET project = -project, error = '' WHERE status = 'waiting' AND {_SOME}",
        "UPDATE messages SET project = -project"
        " WHERE project < 0 AND at < extract(epoch FROM now()) - 5",
    ],
}
