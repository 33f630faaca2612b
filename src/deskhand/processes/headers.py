"""The headers of a webhook's request, as a run keeps them and as its templates see them."""

import re
from collections.abc import Iterable
from urllib.parse import unquote_plus

from deskhand import limits
from deskhand.errors import ContentTooLarge

_CREDENTIAL = re.compile(
    r"authoriz|authentic|cookie|secret|signature|hmac|token|passw|credential|jwt|assertion|apikey"
    r"|(?<![a-z])(auth|sig|sign|(?<!idempotency-)key)(?![a-z])"
)


class Headers(dict[str, str]):
    """Names are held in lower case, and a template may write them in any case."""

    def __contains__(self, name: object) -> bool:
        return super().__contains__(str(name).lower())

    def __getitem__(self, name: str) -> str:
        return super().__getitem__(name.lower())


def without_credentials(
    raw: Iterable[tuple[bytes, bytes]], proof_header: str | None, secret: str
) -> Headers:
    """Return the headers that a run may keep. A name that is repeated has its values joined."""
    values: dict[str, list[str]] = {}
    for raw_name, raw_value in raw:
        name, value = raw_name.decode("latin-1").lower(), raw_value.decode(errors="replace")
        # A proxy may copy the request's address, with its `?token=`, into a header of any name.
        holds_secret = secret and (secret in value or secret in unquote_plus(value))
        if not (holds_secret or _CREDENTIAL.search(name) or name == (proof_header or "").lower()):
            values.setdefault(name, []).append(value)
    headers = Headers({name: ", ".join(found) for name, found in values.items()})
    if sum(map(len, [*headers, *headers.values()])) > limits.WEBHOOK_HEADER_CHARS:
        raise ContentTooLarge(
            f"The headers are over {limits.WEBHOOK_HEADER_CHARS:,} characters. Send fewer."
        )
    return headers
