"""Webhook triggers. An event is stored as a run before it is acknowledged."""

import hmac
import json
import re
from typing import Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response

from deskhand import limits
from deskhand.config.environment import Environment
from deskhand.config.process import Webhook
from deskhand.errors import InvalidArguments, InvalidJson, InvalidProject, NotFound, Unauthorized
from deskhand.http.bodies import ERRORS
from deskhand.http.rates import Rates
from deskhand.http.responses import Json
from deskhand.ids import stable_id
from deskhand.processes import templates
from deskhand.processes.headers import Headers, without_credentials
from deskhand.project import Project
from deskhand.server.api.runs import Accepted
from deskhand.server.routing import FORM
from deskhand.server.signatures import is_signed


def router(project: Project) -> APIRouter:
    router, rates = APIRouter(tags=["Webhooks"], responses=ERRORS), Rates()

    @router.post("/hooks/{name}/{process}", status_code=202, response_model=Accepted)
    async def receive_webhook(request: Request, name: str, process: str) -> Response:
        settings = (await project.definition()).processes.get(process)
        if name != project.name or not settings or not (hook := settings.trigger.webhook):
            raise NotFound("No published process has a webhook at this address.")
        body, content_type = await request.body(), request.headers.get("content-type", "")
        secret = ""
        if hook.secret or hook.token:
            proof = _proof(hook, request)
            if not proof and hook.answer_pings and FORM in content_type.lower():
                return Json({"id": None, "message": "An unsigned ping. Nothing was started."})
            secret = _secret(hook, project.environment)
            _check(hook, secret, proof, body)
        else:
            rates.spend(process, limits.PUBLIC_WEBHOOK_PER_MINUTE)
        given = await _parsed(request, body, content_type.lower())
        headers = without_credentials(request.headers.raw, hook.header, secret)
        key = _dedupe_key(hook, given, headers) or request.headers.get("idempotency-key") or None
        id = await project.runs.enqueue(
            process, given, idempotency_key=key, trigger="webhook", headers=headers
        )
        return Json({"id": id}, 202)

    return router


def _proof(hook: Webhook, request: Request) -> str:
    given = request.headers.get(hook.proof_header, "")
    if hook.secret:
        return given.strip()
    # Authorization comes last, since it may be meant for a proxy in front of this server.
    given = given or request.query_params.get("token") or request.headers.get("authorization", "")
    return re.sub(r"(?i)^bearer ", "", given).strip()


def _secret(hook: Webhook, environment: Environment) -> str:
    if not (secret := environment.fill(hook.secret or hook.token or "")):
        # Anyone could sign with an empty secret.
        raise InvalidProject("A webhook's secret is empty. Set it in the environment or in .env.")
    return secret


def _check(hook: Webhook, secret: str, proof: str, body: bytes) -> None:
    if hook.secret:
        if not is_signed(hook.proof_header, proof, secret.encode(), body):
            raise Unauthorized(f"The signature in {hook.proof_header} is missing or wrong.")
    elif not hmac.compare_digest(proof.encode(errors="replace"), secret.encode()):
        raise Unauthorized("The token is missing or wrong.")


async def _parsed(request: Request, body: bytes, kind: str) -> Any:
    if kind.startswith("multipart/form-data"):
        # Its files are left out.
        async with request.form() as form:
            return _fields([(name, v) for name, v in form.multi_items() if isinstance(v, str)])
    try:
        # curl calls everything a form unless it is told otherwise.
        if FORM in kind and not body.lstrip().startswith((b"{", b"[")):
            return _fields(parse_qsl(body.decode(), keep_blank_values=True, errors="strict"))
        return json.loads(body) if body.strip() else {}
    except (ValueError, RecursionError) as error:
        raise InvalidJson(
            f"The body is neither JSON nor a form in UTF-8: {error!s:.200}."
        ) from None


def _fields(pairs: list[tuple[str, str]]) -> dict[str, Any]:
    """A name that is repeated gives a list."""
    values: dict[str, list[str]] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    return {name: found if len(found) > 1 else found[0] for name, found in values.items()}


def _dedupe_key(hook: Webhook, given: Any, headers: Headers) -> str | None:
    if hook.dedupe is None:
        return None
    value = templates.render(templates.braced(hook.dedupe), {"input": given, "headers": headers})
    if value is None or value == "":
        raise InvalidArguments(f"The event has nothing in {hook.dedupe}, which tells events apart.")
    return stable_id(templates.as_text(value))
