"""Turns a voice note into text, through OpenAI's transcription API or a server that speaks it."""

import mimetypes
from pathlib import PurePath

from deskhand import limits
from deskhand.config.environment import Environment
from deskhand.config.models import ModelServer
from deskhand.errors import ModelUnavailable, UnsupportedContent

# The API goes by a file's ending, and knows neither `.oga` nor `.opus`.
_ENDINGS = {"audio/ogg": ".ogg", "audio/mp4": ".m4a", "audio/mpeg": ".mp3", "audio/wav": ".wav"}
_REFUSALS_OF_A_FILE = (400, 413, 415, 422)


async def transcribe(
    server: ModelServer, environment: Environment, name: str, media_type: str, data: bytes
) -> str:
    """Raise `UnsupportedContent` if this file is refused, or else `ModelUnavailable`."""
    import httpx2

    model, base_url, key = (
        environment.fill(setting).strip()
        for setting in (server.name, server.base_url, server.api_key or "")
    )
    ending = (
        _ENDINGS.get(media_type) or PurePath(name).suffix or mimetypes.guess_extension(media_type)
    )
    try:
        async with httpx2.AsyncClient(timeout=limits.TRANSCRIPTION_SECONDS) as client:
            response = await client.post(
                f"{base_url.rstrip('/')}/audio/transcriptions",
                headers={"Authorization": f"Bearer {key}"} if key else {},
                data={"model": model},
                files={"file": (f"voice{ending or ''}", data, media_type)},
            )
        return str(response.raise_for_status().json()["text"])
    except httpx2.HTTPStatusError as error:
        cause = f"HTTP {error.response.status_code}"
        if error.response.status_code in _REFUSALS_OF_A_FILE:
            raise UnsupportedContent(
                f"The transcriber refused the file ({cause}). Check the 'transcriber' setting."
            ) from None
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, KeyError, TypeError) as error:
        cause = type(error).__name__
    raise ModelUnavailable(f"The transcriber failed ({cause}). Check the 'transcriber' setting.")
