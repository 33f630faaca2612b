"""Signed addresses for our attachments, since LINE takes a file only by a public address."""

import hmac
from typing import Any
from urllib.parse import unquote, urlsplit

from deskhand import limits
from deskhand.conversations.messages import Attachment
from deskhand.errors import DeliveryFailed

_PHOTO_TYPES = ("image/jpeg", "image/png")
_PREVIEW_BYTES = 1_000_000


def signature(secret: str, id: str, expires: str) -> str:
    # With a key of its own, no such signature can pass for a webhook's.
    key = hmac.digest(secret.encode(), b"deskhand files", "sha256")
    return hmac.digest(key, f"{id}/{expires}".encode(errors="replace"), "sha256").hex()[:32]


def public_root(webhook_url: str, webhook_path: str) -> str:
    """Return the address at which LINE reaches this channel's routes."""
    url = urlsplit(webhook_url)
    path = url.path.rstrip("/")
    if url.scheme != "https" or not unquote(path).endswith(webhook_path):
        raise DeliveryFailed(
            "LINE takes a file only from a public address, and this server's is not known. In "
            f"the LINE Developers Console, set the webhook URL to https://YOUR_HOST{webhook_path}.",
            final=True,
        )
    return f"https://{url.netloc.rpartition('@')[2]}{path}"


def file_message(file: Attachment, root: str, secret: str, written_at: float) -> dict[str, Any]:
    """Return a photo, or else a link, as LINE has no message for documents. Each try is alike."""
    expires = str(int(written_at + limits.LINE_FILE_SECONDS))
    url = f"{root}/files/{file.id}/{expires}/{signature(secret, file.id, expires)}"
    if file.type not in _PHOTO_TYPES:
        return {"type": "text", "text": f"{file.name}\n{url}"}
    preview = url if file.size <= _PREVIEW_BYTES else f"{url}?preview=true"
    return {"type": "image", "originalContentUrl": url, "previewImageUrl": preview}
