"""Serves the widget's script."""

import json
from functools import cache
from hashlib import sha256
from importlib.resources import files

from fastapi import Request, Response

_PARTS = ("storage", "thread", "elements", "markdown", "files", "composer", "back", "view", "start")


@cache
def _script() -> tuple[bytes, str]:
    """Return the script and its ETag. The styles are in it, so a page needs no style-src."""
    static = files(__package__) / "static"
    styles = json.dumps((static / "widget.css").read_text("utf-8"))
    code = "\n".join((static / f"{name}.js").read_text("utf-8") for name in _PARTS)
    script = f'(() => {{\n"use strict";\nconst STYLES = {styles};\n{code}}})();\n'.encode()
    return script, f'"{sha256(script).hexdigest()[:16]}"'


async def serve_script(request: Request) -> Response:
    script, etag = _script()
    headers = {
        "ETag": etag,
        "Cache-Control": "public, max-age=300",
        "Access-Control-Allow-Origin": "*",
        "Cross-Origin-Resource-Policy": "cross-origin",
    }
    if etag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(script, headers=headers, media_type="text/javascript")
