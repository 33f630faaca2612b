"""Results and errors as HTTP responses."""

import json
import math
from typing import Any

from starlette.responses import Response

from deskhand.errors import DeskhandError, RateLimited

_STATUSES = {
    401: ["unauthorized"],
    403: ["forbidden", "collection_not_allowed", "collection_read_only", "not_your_record"],
    404: ["not_found"],
    409: [
        *("write_once", "write_declined", "saving_disabled", "quota_exceeded", "wrong_run_status"),
        *("invalid_project", "customer_erased", "already_taken", "scenarios_failed"),
    ],
    412: ["version_conflict"],
    413: ["value_too_large", "content_too_large"],
    422: ["schema_violation", "unknown_key"],
    429: ["rate_limited"],
    500: ["internal_error"],
    502: ["model_unavailable", "turn_limit", "send_failed"],
    503: ["storage_unavailable"],
    504: ["timeout"],
}
_STATUS_OF = {code: status for status, codes in _STATUSES.items() for code in codes}


def dumps(content: Any) -> bytes:
    try:
        text = json.dumps(content, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    except ValueError:
        # A model may write NaN in a tool's arguments, and a strict client could not read it.
        return dumps(json.loads(json.dumps(content), parse_constant=str))
    # Only JSON strings can hold half of a surrogate pair, and this writes it as their escape.
    return text.encode(errors="backslashreplace")


class Json(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return dumps(content)


def status_of(error: DeskhandError) -> int:
    return _STATUS_OF.get(error.code, 400)


def error_body(error: DeskhandError, path: str) -> dict[str, Any]:
    """Return the error's object. Under `/v1` it also has the fields of OpenAI's errors."""
    if not path.startswith("/v1/"):
        return error.to_json()
    kind = "server_error" if status_of(error) >= 500 else "invalid_request_error"
    return {"error": {**error.to_json()["error"], "type": kind, "param": None}}


def refusal(error: DeskhandError, path: str, status: int | None = None) -> Json:
    status, headers = status or status_of(error), {}
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if isinstance(error, RateLimited):
        headers["Retry-After"] = str(math.ceil(error.retry_after_seconds))
    return Json(error_body(error, path), status, headers)
