"""`channel_binding=require`, for asyncpg, which cannot bind a sign-in to its TLS connection.

Binding proves that nobody stands between client and server. Checking the server's certificate and
name proves that too, so asyncpg does that instead.
"""

import asyncio
import logging
import ssl

import asyncpg
import psycopg

from deskhand.db.postgresql_url import PostgresUrl, system_authorities
from deskhand.errors import StorageUnavailable

log = logging.getLogger(__name__)


async def verified_instead(url: PostgresUrl, seconds: int) -> PostgresUrl:
    """Return the URL for asyncpg. Refuse a server that cannot bind, as libpq does."""
    try:
        await asyncio.to_thread(
            lambda: psycopg.connect(url.for_libpq, connect_timeout=seconds).close()
        )
        if url.parameters.get("sslmode") == "verify-full":
            return url
        if authorities := url.parameters.get("sslrootcert") or system_authorities():
            strict = url.changed(sslmode="verify-full", sslrootcert=authorities)
            if await _is_verified(strict, seconds):
                return strict
    except (psycopg.Error, asyncpg.PostgresError, asyncpg.InterfaceError, OSError) as error:
        raise StorageUnavailable(
            f"Cannot connect to PostgreSQL with channel_binding=require: {error}. "
            "Check the server and DESKHAND_DATABASE_URL, then try again."
        ) from error
    log.warning(
        "channel_binding=require holds for only some connections to PostgreSQL. The others are "
        "encrypted, but cannot verify the server's certificate and name. To protect them too, add "
        "sslmode=verify-full&sslrootcert=FILE, with the certificate of the server's authority."
    )
    return url


async def _is_verified(url: PostgresUrl, seconds: int) -> bool:
    try:
        await (await asyncpg.connect(url.for_asyncpg, timeout=seconds)).close()
    except ssl.SSLCertVerificationError:
        return False
    return True
