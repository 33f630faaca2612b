"""A PostgreSQL URL's parameters, as each of the two drivers must be given them.

Records go through asyncpg, which knows only some of libpq's parameters. Migrations, journals and
backups go through libpq itself, which knows none of those that Prisma and others have added.
"""

import os
import re
import ssl
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self
from urllib.parse import parse_qsl, quote, urlencode

from deskhand.errors import InvalidProject

_FILES = {"sslcert", "sslkey", "sslrootcert", "sslcrl"}
_FOR_BOTH = _FILES | {
    *("host", "port", "dbname", "user", "password", "passfile", "service", "options"),
    *("sslmode", "sslpassword", "sslnegotiation", "application_name", "target_session_attrs"),
    *("ssl_min_protocol_version", "ssl_max_protocol_version", "krbsrvname", "gsslib"),
}
# asyncpg gets none of these. A pattern admits the values at which that gives up no guarantee.
_FOR_LIBPQ = {
    **dict.fromkeys(("keepalives", "keepalives_idle", "keepalives_interval"), "[0-9]+"),
    **dict.fromkeys(("keepalives_count", "tcp_user_timeout", "connect_timeout"), "[0-9]{1,9}"),
    "fallback_application_name": ".*",
    "channel_binding": "disable|prefer|require",
    "client_encoding": "(?i:utf-?8)",
    "gssencmode": "disable|prefer",
    "gssdelegation": "0",
    "load_balance_hosts": "disable",
    "sslcertmode": "allow",
    "sslcompression": "0",
    "sslsni": "1",
}
# These are a host's own labels, or ask for what Deskhand does anyway.
_NEEDLESS = {
    "supa": ".*",
    "workaround": ".*",
    "uselibpqcompat": "true",
    "schema": "public",
    "pgbouncer": "false",
}
_POOL = "Deskhand sizes its own pool, at up to about 20 connections. Remove it."
_ADVICE = {
    "pgbouncer": "Use the direct address, or that of a pooler in session mode.",
    "pool_mode": "Use the direct address, or that of a pooler in session mode.",
    "schema": "Give Deskhand a database of its own, and remove it.",
    "sslaccept": "Write sslmode=verify-full&sslrootcert=system for strict, else sslmode=require.",
    "hostaddr": "Give the address as the host.",
    "connection_limit": _POOL,
    "pool_timeout": _POOL,
}
_UNSUPPORTED = re.compile(
    r"(ssl|tls|gss|oauth_|scram_|require).*|(min|max)_protocol_version|replication"
)
_WITHOUT_TLS = ("disable", "allow", "prefer")


@dataclass(frozen=True)
class PostgresUrl:
    place: str
    """This is the part between `://` and `?`."""
    parameters: dict[str, str]

    @classmethod
    def parse(cls, address: str) -> Self:
        """Read a URL from after its `://`. Refuse by name any parameter that cannot be honoured."""
        place, _, query = address.partition("?")
        given = dict(parse_qsl(query, keep_blank_values=True))
        if "@" in query and "@" not in place and ":" in place and "/" not in place:
            # Naming the parameter would show a part of the password.
            raise InvalidProject("In DESKHAND_DATABASE_URL, write a password's '?' as %3F.")
        if binding := os.environ.get("PGCHANNELBINDING"):
            given.setdefault("channel_binding", binding)
        if given.get("ssl") == "true":
            del given["ssl"]
            given.setdefault("sslmode", "require")
        kept: dict[str, str] = {}
        settings = [given.pop("options", "")]
        for name, value in given.items():
            if name in _FOR_BOTH or _admits(_FOR_LIBPQ, name, value):
                kept[name] = value
            elif not _admits(_NEEDLESS, name, value):
                settings.append(_server_setting(name, value))
        kept["options"] = " ".join(filter(None, settings))
        return cls(place, _with_tls_settled({name: v for name, v in kept.items() if v}))

    def changed(self, **parameters: str) -> Self:
        return replace(self, parameters=self.parameters | parameters)

    @property
    def for_libpq(self) -> str:
        return self._written(self.parameters)

    @property
    def for_asyncpg(self) -> str:
        return self._written({n: value for n, value in self.parameters.items() if n in _FOR_BOTH})

    def _written(self, parameters: dict[str, str]) -> str:
        query = urlencode(parameters, quote_via=quote)
        return f"postgresql://{self.place}?{query}".removesuffix("?")


def system_authorities() -> str | None:
    """Return the system's file of certificate authorities, which neither driver finds itself."""
    return ssl.get_default_verify_paths().cafile


def _admits(patterns: dict[str, str], name: str, value: str) -> bool:
    return name in patterns and bool(re.fullmatch(patterns[name], value))


def _refusal(name: str, advice: str) -> InvalidProject:
    return InvalidProject(f"Cannot honour {name:.80} as DESKHAND_DATABASE_URL has it. {advice}")


def _server_setting(name: str, value: str) -> str:
    """Return a parameter as an option for the server, which names any that it does not know."""
    is_for_a_client = name in _ADVICE | _FOR_LIBPQ | _NEEDLESS or _UNSUPPORTED.fullmatch(name)
    if is_for_a_client or not re.fullmatch(r"[\w.]+", name):
        raise _refusal(name, _ADVICE.get(name, "Correct it, or remove it if you can do without."))
    return f"-c {name}=" + re.sub(r"[\\\s]", r"\\\g<0>", value)


def _with_tls_settled(parameters: dict[str, str]) -> dict[str, str]:
    if parameters.get("sslrootcert") == "system":
        if parameters.get("sslmode", "verify-full") != "verify-full":
            raise _refusal("sslrootcert", "With 'system', sslmode must be verify-full.")
        if not (authorities := system_authorities()):
            raise _refusal("sslrootcert", "Name the system's file, or set SSL_CERT_FILE to it.")
        parameters = parameters | {"sslmode": "verify-full", "sslrootcert": authorities}
    mode = parameters.get("sslmode", os.environ.get("PGSSLMODE", "prefer"))
    if parameters.get("channel_binding") == "require" and mode in _WITHOUT_TLS:
        if mode == "disable":
            raise _refusal("channel_binding", "It needs TLS, which sslmode=disable forbids.")
        parameters = parameters | {"sslmode": "require"}
    for name in sorted(_FILES & parameters.keys()):
        if not Path(parameters[name]).is_file():
            raise _refusal(name, f"There is no file {parameters[name]}.")
    return parameters
