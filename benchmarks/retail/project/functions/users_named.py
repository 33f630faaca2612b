def users_named(users: list[dict], first_name: str, last_name: str) -> list[str]:
    """Return the keys of the users' records that have this name, in any case."""
    wanted = [first_name.strip().lower(), last_name.strip().lower()]
    return [
        user["key"]
        for user in users
        if [user["value"]["name"][part].lower() for part in ("first_name", "last_name")] == wanted
    ]
