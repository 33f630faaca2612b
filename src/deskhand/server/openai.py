"""OpenAI's Chat Completions, with an agent as the model."""

import re
import time
import uuid
from collections.abc import AsyncIterator
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict

from deskhand.agents import OnEvent, Reply, TextDelta
from deskhand.agents.messages import whole_characters
from deskhand.conversations import resuming
from deskhand.errors import DeskhandError, InvalidArguments, Recorded
from deskhand.http.events import event, event_stream
from deskhand.http.large_bodies import body_of
from deskhand.http.responses import Json, error_body, refusal
from deskhand.project import Project
from deskhand.server import open_webui
from deskhand.server.callers import EVERYONE, customer_for, token_of, told_to
from deskhand.server.routing import api_router
from deskhand.server.turns import Happening, Turns, without_void_text

_KINDS = {"image": "An image", "audio": "A recording", "video": "A video"}
_DATA_URL = re.compile(r"data:([^;,]*)[^,]{0,200};base64,")


class _Lenient(BaseModel):
    """Clients send many settings that mean nothing to an agent."""

    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)


class ContentPart(_Lenient):
    type: str = "text"
    text: str = ""
    image_url: dict[str, Any] | str | None = None
    input_audio: dict[str, Any] | None = None
    file: dict[str, Any] | None = None

    @property
    def attachment(self) -> dict[str, Any] | None:
        """Return the part's file, if the request holds the file itself and not just its address."""
        if audio := self.input_audio:
            return {"name": f"recording.{audio.get('format')}", "data": audio.get("data")}
        image = self.image_url.get("url") if isinstance(self.image_url, dict) else self.image_url
        given = self.file or {"filename": "image", "file_data": image}
        data = given.get("file_data")
        if isinstance(data, str) and (start := _DATA_URL.match(data)):
            return {"name": given.get("filename"), "type": start[1], "data": data[start.end() :]}
        return {"name": given.get("filename"), "data": data} if self.file and data else None

    @property
    def in_words(self) -> str:
        """Return the text, or say what came in its place."""
        if self.text or self.type.endswith("text") or self.type == "refusal":
            return self.text
        kind = next((name for word, name in _KINDS.items() if word in self.type), "A file")
        return f"[{kind} was attached here. You cannot open it, so do not guess what is in it.]"


class ChatMessage(_Lenient):
    role: str
    content: str | list[ContentPart] | None = None

    @property
    def parts(self) -> list[ContentPart]:
        return (
            self.content
            if isinstance(self.content, list)
            else [ContentPart(text=self.content or "")]
        )

    @property
    def text(self) -> str:
        return _joined(self.parts)


def _joined(parts: list[ContentPart]) -> str:
    return "\n".join(filter(None, (part.in_words for part in parts)))


class StreamOptions(_Lenient):
    include_usage: bool | None = False


class CompletionIn(_Lenient):
    model: str
    messages: list[ChatMessage]
    user: str | None = None
    stream: bool | None = False
    stream_options: StreamOptions | None = None


def _usage(reply: Reply) -> dict[str, int]:
    return {
        "prompt_tokens": reply.input_tokens,
        "completion_tokens": reply.output_tokens,
        "total_tokens": reply.input_tokens + reply.output_tokens,
    }


def _failure(reply: Reply) -> DeskhandError | None:
    """Chat clients show an error's message, so that is where the fallback reply goes."""
    return Recorded({"code": reply.error.code, "message": reply.text}) if reply.error else None


def _head(model: str, kind: str) -> dict[str, Any]:
    id = f"chatcmpl-{uuid.uuid4().hex}"
    return {"id": id, "object": kind, "created": int(time.time()), "model": model}


def _completion(model: str, reply: Reply) -> Response:
    if failure := _failure(reply):
        response = refusal(failure, "/v1/", 502)
        # The official clients would take the turn again, and its tools may have acted.
        response.headers["X-Should-Retry"] = "false"
        return response
    message = {"role": "assistant", "content": reply.text, "refusal": None}
    choice = {"index": 0, "message": message, "finish_reason": "stop", "logprobs": None}
    return Json({**_head(model, "chat.completion"), "choices": [choice], "usage": _usage(reply)})


async def _chunks(
    request: Request, asked: CompletionIn, happenings: AsyncIterator[Happening]
) -> AsyncIterator[bytes]:
    head = _head(asked.model, "chat.completion.chunk")

    def chunk(delta: dict[str, str], finish: str | None = None) -> bytes:
        return event({**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    yield chunk({"role": "assistant", "content": ""})
    async for each in happenings:
        if isinstance(each, DeskhandError):
            yield event(error_body(told_to(request, each), "/v1/"))
        elif isinstance(each, Reply) and (failure := _failure(each)):
            yield event(error_body(failure, "/v1/"))
        elif isinstance(each, Reply):
            yield chunk({}, "stop")
            if asked.stream_options and asked.stream_options.include_usage:
                yield event({**head, "choices": [], "usage": _usage(each)})
        elif isinstance(each, TextDelta):
            yield chunk({"content": each.text})
    yield b"data: [DONE]\n\n"


async def _as_stream(reply: Reply) -> AsyncIterator[Happening]:
    yield TextDelta(reply.text)
    yield reply


def _customer(request: Request, user: str | None) -> str | None:
    # The header goes over `user`, since Open WebUI passes on whatever its own callers put there.
    forwarded = not token_of(request).customer and request.headers.get(open_webui.USER_HEADER)
    return customer_for(request, forwarded or user or None)


def router(project: Project, turns: Turns) -> APIRouter:
    router = api_router(project, EVERYONE, prefix="/v1", tag="OpenAI", for_customers=True)

    def as_model(agent: str) -> dict[str, Any]:
        return {"id": agent, "object": "model", "created": 0, "owned_by": project.name}

    @router.get("/models")
    async def list_models() -> Response:
        agents = (await project.definition()).agents
        return Json({"object": "list", "data": list(map(as_model, agents))})

    @router.get("/models/{model}")
    async def get_model(model: str) -> Response:
        (await project.definition()).agent(model)
        return Json(as_model(model))

    @router.post("/chat/completions")
    async def complete_chat(request: Request, body: CompletionIn) -> Response:
        # System and tool messages are dropped: a caller must not be able to forge either.
        said = [each for each in body.messages if each.role in ("user", "assistant")]
        if not said or said[-1].role != "user":
            raise InvalidArguments("The last message must be the user's.")
        history = [(each.role, each.text) for each in said[:-1] if each.text.strip()]
        customer = _customer(request, body.user)
        if answer := open_webui.answer_to_task(request.headers, [each.text for each in said]):
            (await project.definition()).agent(body.model)
            reply = Reply(text=whole_characters(answer), conversation="")
            if body.stream:
                return event_stream(_chunks(request, body, _as_stream(reply)))
            return _completion(body.model, reply)

        parts = [(part, part.attachment) for part in said[-1].parts]

        log, caller = project.messaging.log, (token_of(request).id, body.model, customer)

        async def chat(on_event: OnEvent | None) -> Reply:
            before = resuming.history_hash(caller, history)
            with body_of(request):
                reply = await project.chat(
                    body.model,
                    _joined([part for part, attachment in parts if not attachment]),
                    attachments=[attachment for _, attachment in parts if attachment],
                    customer=customer,
                    history=history,
                    conversation=await resuming.resume(log, before) if history else None,
                    on_event=on_event,
                )
            after = [*history, ("user", said[-1].text), ("assistant", reply.text)]
            await resuming.remember(log, reply.conversation, resuming.history_hash(caller, after))
            return reply

        if body.stream:
            definition = await project.definition()
            model = definition.agent(body.model).model or definition.settings.model
            happenings = await turns.stream(chat, customer)
            # These clients cannot take text back, and with fallbacks another model may start over.
            if isinstance(model, list) and len(model) > 1:
                happenings = without_void_text(happenings)
            return event_stream(_chunks(request, body, happenings))
        return _completion(body.model, await turns.take(chat, customer))

    return router
