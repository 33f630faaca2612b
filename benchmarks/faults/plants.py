"""Real faults, put into the database behind the replicas' backs, which the checks must find."""

PLANTS = {
    # Claims that do not hold.
    "double-claim": ["UPDATE records SET expires_at = 0 WHERE collection = 'leases'"],
    # Commits that are acknowledged before they are logged, and so do not survive a crash.
    "lost-write": [
        "ALTER SYSTEM SET synchronous_commit = off",
        "ALTER SYSTEM SET wal_writer_delay = '10s'",
        "SELECT pg_reload_conf()",
    ],
    "expired-read": [
        "UPDATE records SET expires_at = expires_at + 5 WHERE collection = 'sessions'",
    ],
    "quota-overshoot": ["UPDATE record_ledgers SET records = records - 1"],
    # Waits that nobody will end.
    "unfinished-run": ["UPDATE runs SET due_at = NULL WHERE status = 'waiting'"],
}
