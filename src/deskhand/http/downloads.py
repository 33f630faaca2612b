"""Serves a file that someone uploaded, so that it can never run."""

from urllib.parse import quote

from starlette.responses import Response

from deskhand.documents.kinds import PASSIVE_MEDIA_TYPES


def download(name: str, media_type: str, data: bytes) -> Response:
    """Show a photo or a recording in place. Any other file is only offered for saving."""
    is_passive = media_type in PASSIVE_MEDIA_TYPES
    disposition = "inline" if is_passive else "attachment"
    headers = {
        "Content-Disposition": f"{disposition}; filename*=UTF-8''{quote(name, safe='')}",
        "Content-Security-Policy": "default-src 'none'; sandbox",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private, no-store",
    }
    return Response(data, 200, headers, media_type if is_passive else "application/octet-stream")
