"""Judges a model's response: whether it is whole, and which part of it is the answer."""

from dataclasses import replace

from pydantic_ai import ModelResponse, TextPart
from pydantic_ai.models import Model
from pydantic_ai.models.wrapper import WrapperModel

END_OF_THINKING = "</think>"


class BadAnswer(Exception):
    """A model gave nothing that a customer may be shown."""

    def __init__(self, cause: str, *, may_pass: bool = True) -> None:
        super().__init__(cause)
        self.may_pass = may_pass


def text_of(response: ModelResponse) -> str:
    return "".join(part.content for part in response.parts if isinstance(part, TextPart))


def check_whole(response: ModelResponse, model: Model, *, streamed: bool) -> None:
    match response.finish_reason:
        case "length":
            cause = "its answer reached the limit on output. Raise model_settings.max_tokens"
            raise BadAnswer(cause, may_pass=False)
        case "content_filter":
            raise BadAnswer("its provider's filter stopped the answer", may_pass=False)
        case "error":
            raise BadAnswer("it ended its answer with an error")
    if streamed and not _has_ended(response, model):
        raise BadAnswer("its stream broke off in the middle of the answer")


def _has_ended(response: ModelResponse, model: Model) -> bool:
    if "finish_reason" in (response.provider_details or {}):
        return True
    from pydantic_ai.models.openai import OpenAIChatModel

    while isinstance(model, WrapperModel):
        model = model.wrapped
    # For Chat Completions, Pydantic AI makes a finish reason up when the stream gave none.
    return response.finish_reason is not None and not isinstance(model, OpenAIChatModel)


def without_thinking(response: ModelResponse) -> ModelResponse:
    """Drop reasoning that a server left in the text, since the prompt held its opening tag."""
    parts = list(response.parts)
    for place, part in reversed(list(enumerate(parts))):
        if isinstance(part, TextPart) and END_OF_THINKING in part.content:
            answer = replace(part, content=part.content.rpartition(END_OF_THINKING)[2].lstrip())
            before = [each for each in parts[:place] if not isinstance(each, TextPart)]
            kept = [answer] if answer.content else []
            return replace(response, parts=[*before, *kept, *parts[place + 1 :]])
    return response
