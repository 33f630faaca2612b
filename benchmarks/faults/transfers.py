"""Money moves between accounts in transactions, so their total must never change."""

ACCOUNTS, _OPENING_BALANCE = 20, 1000
TOTAL = ACCOUNTS * _OPENING_BALANCE
# One statement sees one moment, so it would also see a commit that is half visible for a while.
TOTAL_SQL = "SELECT sum(value::bigint) FROM records WHERE collection = 'accounts'"


def _write(op, account, **arguments):
    return {"op": op, "collection": "accounts", "key": str(account), "ttl": "never", **arguments}


async def open_accounts(client):
    writes = [_write("set", account, value=_OPENING_BALANCE) for account in range(ACCOUNTS)]
    status, answer, _ = await client.ask("POST", "transactions", {"writes": writes}, tries=20)
    if status != 200:
        raise RuntimeError(f"The accounts were not opened: {status} {answer}")


async def random_transfer(client, random, counter):
    """Return a request. Its last write adds 1 to a counter, which shows if it happened once."""
    amount, checks, writes = random.randint(1, 99), [], []
    reads_first = random.random() < 0.5
    for account, by in zip(random.sample(range(ACCOUNTS), 2), (-amount, amount), strict=True):
        status, record = None, None
        if reads_first:
            status, record, _ = await client.ask("GET", f"collections/accounts/records/{account}")
        if status == 200:
            checks.append({name: record[name] for name in ("collection", "key", "version")})
            writes.append(_write("set", account, value=record["value"] + by))
        else:
            writes.append(_write("increment", account, by=by))
    collection, key = counter.split("/")
    writes.append({"op": "increment", "collection": collection, "key": key})
    return "POST", "transactions", {"checks": checks, "writes": writes}
