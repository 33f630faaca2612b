"""Who is writing in the site widget: an anonymous visitor, or a customer whom the site signed."""

import hmac
import ipaddress
import re
import time
from dataclasses import dataclass
from hashlib import sha256

from deskhand import limits
from deskhand.conversations.conversation import Thread
from deskhand.errors import Unauthorized
from deskhand.ids import checked_id

_KEY = re.compile(r"[0-9a-f]{64}")
_IDENTITY = re.compile(r"(?P<signature>[0-9a-fA-F]{64}):(?P<expires>[0-9]{1,20}):(?P<customer>.+)")
CUSTOMER_PREFIX = "visitor:"


@dataclass(frozen=True)
class Visitor:
    customer: str

    @property
    def is_anonymous(self) -> bool:
        return self.customer.startswith(CUSTOMER_PREFIX)

    @property
    def thread(self) -> Thread:
        return Thread("widget", self.customer)

    @property
    def id_prefix(self) -> str:
        """Browsers choose their messages' ids. Under this, nobody can name another's."""
        return f"widget:{_digest(self.customer)}:"


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:32]


def anonymous(key: str) -> Visitor:
    """The id is a hash of the key, so it cannot be chosen, and whoever sees it cannot use it."""
    if not _KEY.fullmatch(key):
        raise Unauthorized("A visitor's key is 32 random bytes, in lower-case hex.")
    return Visitor(CUSTOMER_PREFIX + _digest(key))


def signed(identity: str, secret: str, reserved_prefixes: tuple[str, ...]) -> Visitor:
    if not secret.strip():
        raise Unauthorized("This widget takes no signed identity. Set channels.widget.secret.")
    if not (parts := _IDENTITY.fullmatch(identity)):
        raise Unauthorized("An identity is SIGNATURE:EXPIRES:CUSTOMER, with the signature in hex.")
    signature, expires, customer = parts.groups()
    expected = hmac.new(secret.encode(), f"widget:{expires}:{customer}".encode(), sha256)
    if not hmac.compare_digest(expected.hexdigest(), signature.lower()):
        raise Unauthorized("The identity's signature is wrong. Sign 'widget:EXPIRES:CUSTOMER'.")
    seconds_left = int(expires) - time.time()
    if seconds_left <= 0:
        raise Unauthorized("The identity has expired. Sign a new one.")
    if seconds_left > limits.WIDGET_IDENTITY_SECONDS:
        days = limits.WIDGET_IDENTITY_SECONDS // 86400
        raise Unauthorized(f"An identity lasts at most {days} days. Give its expiry in seconds.")
    # A site may sign a name that its user picked.
    if customer.startswith(reserved_prefixes):
        raise Unauthorized(f"A site cannot sign ids that begin {' or '.join(reserved_prefixes)}")
    visitor = Visitor(checked_id("customer", customer))
    checked_id("customer, with 'widget:' before it,", visitor.thread.conversation_id)
    return visitor


def network_of(address: str) -> str:
    """Return what one client holds: an IPv4 address, or a whole /64 of IPv6."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or ipaddress.IPv6Address(int(parsed) >> 64 << 64))
