"""Templates and static files. Everything that a template prints is escaped."""

import math
import mimetypes
import secrets
from collections.abc import Callable
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from starlette.responses import Response

from deskhand.errors import NotFound
from deskhand.i18n.scripts import script_texts
from deskhand.server.console import formats
from deskhand.server.console.addresses import address, file_address
from deskhand.server.console.language import Translator, reader_language

if TYPE_CHECKING:
    from jinja2 import Environment

_HERE = Path(__file__).parent
# Windows takes these from its registry, where they are often wrong.
_MEDIA_TYPES = mimetypes.MimeTypes()


def render(template: str, **context: Any) -> bytes:
    # What a model wrote may hold half of a surrogate pair.
    return _templates().get_template(template).render(context).encode(errors="backslashreplace")


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context

    templates = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        extensions=["jinja2.ext.i18n"],
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    html = Translator(html=True)
    templates.install_gettext_callables(html.gettext, html.ngettext, pgettext=html.pgettext)  # type: ignore[attr-defined]
    # Jinja would work out `1000 | number` once, in its first reader's language. A filter that
    # takes the context is called every time.
    for name, show in formats.FILTERS.items():
        templates.filters[name] = pass_context(partial(_without_context, show))
    templates.tests["endless"] = math.isinf
    templates.globals |= {
        "address": address,
        "file_address": file_address,
        "language": reader_language.get,
        "script_texts": _script_texts,
        "random_id": partial(secrets.token_hex, 8),
        "static": partial(address, "static", _static_version()),
    }
    return templates


def _without_context(show: Callable[..., Any], context: object, /, *args: Any, **kw: Any) -> Any:
    return show(*args, **kw)


@cache
def _script_texts(language: str) -> dict[str, Any]:
    """Return the translations of what the console's scripts mark. English needs none."""
    scripts = [source for name, source in _static_files().items() if name.endswith(".js")]
    return {} if language == "en" else script_texts(b"\n".join(scripts), language)


@cache
def _static_files() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in sorted((_HERE / "static").iterdir())}


@cache
def _static_version() -> str:
    return sha256(b"".join(_static_files().values())).hexdigest()[:10]


async def static_file(version: str, name: str) -> Response:
    if name not in _static_files():
        raise NotFound("There is no such file.")
    # While replicas are being upgraded, one may be asked for another's version.
    keep = "max-age=31536000, immutable" if version == _static_version() else "no-store"
    media_type = _MEDIA_TYPES.guess_type(name)[0]
    return Response(_static_files()[name], 200, {"Cache-Control": keep}, media_type)
