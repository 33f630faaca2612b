"""The ways in which senders sign a webhook's body."""

import base64
import hmac
import re
import time

from deskhand import limits
from deskhand.errors import Unauthorized


def is_signed(header: str, signature: str, secret: bytes, body: bytes) -> bool:
    """Check a signature by the scheme that its header's name implies."""
    if header.lower() == "stripe-signature":
        return _is_signed_by_stripe(signature, secret, body)
    digest = hmac.digest(secret, body, "sha256")
    given = (signature[7:] if signature.lower().startswith("sha256=") else signature).encode()
    as_hex = hmac.compare_digest(given.lower(), digest.hex().encode())
    return as_hex or hmac.compare_digest(given, base64.b64encode(digest))


def _is_signed_by_stripe(signature: str, secret: bytes, body: bytes) -> bool:
    """Stripe signs the time with the body, and sends a `v1` for each secret that is active."""
    items = [item.strip().partition("=") for item in signature.split(",")]
    signed_at = next((value for name, _, value in items if name == "t"), "")
    if not re.fullmatch(r"[0-9]{1,12}", signed_at):
        return False
    expected = hmac.digest(secret, f"{signed_at}.".encode() + body, "sha256").hex().encode()
    given = [value.encode() for name, _, value in items if name == "v1"]
    if not any(hmac.compare_digest(each, expected) for each in given):
        return False
    if abs(time.time() - int(signed_at)) > limits.WEBHOOK_SIGNATURE_SECONDS:
        raise Unauthorized(
            f"The signature's time is over {limits.WEBHOOK_SIGNATURE_SECONDS} s from this "
            "server's. Send the event again, and check the server's clock."
        )
    return True
