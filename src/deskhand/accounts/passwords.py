"""Passwords, hashed with Argon2id."""

import asyncio
import unicodedata
from concurrent.futures import ThreadPoolExecutor

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from deskhand import limits
from deskhand.errors import InvalidArguments

_hasher = PasswordHasher()
# Each hash takes 64 MB, so a crowd at the sign-in page must take turns.
_one_at_a_time = ThreadPoolExecutor(1, "passwords")


def _as_bytes(password: str) -> bytes:
    """Normalize first, since keyboards differ in how they spell one accented letter."""
    return unicodedata.normalize("NFKC", password).encode(errors="replace")


async def hashed(password: str) -> str:
    if len(password) < limits.PASSWORD_LEAST_CHARS:
        raise InvalidArguments(
            f"A password needs {limits.PASSWORD_LEAST_CHARS} characters or more. "
            "A few unrelated words make a good one."
        )
    return await asyncio.wrap_future(_one_at_a_time.submit(_hasher.hash, _as_bytes(password)))


async def matches(password: str, stored: str | None) -> bool:
    """Check a password. This is as slow with no hash, so it does not tell which names exist."""

    def check() -> bool:
        if stored is None:
            _hasher.hash(_as_bytes(password))
            return False
        try:
            return _hasher.verify(stored, _as_bytes(password))
        except VerificationError:
            return False

    return await asyncio.wrap_future(_one_at_a_time.submit(check))
