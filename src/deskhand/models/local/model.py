"""Presents the embedded engine as a Pydantic AI model.

A small model cannot both pick a tool and write well in one go. So each request first has it choose
a step, held to a schema, and only if that step is a reply has it write, from a plainer prompt.
"""

from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, cast

from pydantic_ai import RunContext
from pydantic_ai.exceptions import ModelAPIError
from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelResponse,
    ModelResponseStreamEvent,
    SystemPromptPart,
)
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.settings import ModelSettings
from pydantic_ai.usage import RequestUsage

from deskhand.errors import ModelUnavailable
from deskhand.models.briefing import BRIEFING_SETTING, Briefing
from deskhand.models.local import prompts
from deskhand.models.local.actions import menu_of, tools_for
from deskhand.models.local.engine import Engine, Piece, PromptTooLong
from deskhand.models.local.steps import NextStep
from deskhand.models.local.transcript import Call, Turn, shortened, turns_of
from deskhand.models.names import LOCAL

STEP_TOKENS = 512
REPLY_TOKENS = 400


class EmbeddedModel(Model):
    def __init__(self, name: str, engine: Engine) -> None:
        super().__init__()
        self._name = name
        self._engine = engine

    @property
    def model_name(self) -> str:
        return self._name

    @property
    def system(self) -> str:
        return LOCAL

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        async with self.request_stream(
            messages, model_settings, model_request_parameters
        ) as stream:
            async for _ in stream:
                pass
            return stream.get()

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncGenerator[StreamedResponse]:
        settings, parameters = self.prepare_request(model_settings, model_request_parameters)
        settings = settings or {}
        briefing = cast("Briefing | None", settings.get(BRIEFING_SETTING))
        if briefing is None:
            # Outside an agent's turn, as for a page's summary, the prompt is all the author's.
            parts: list[SystemPromptPart | InstructionPart] = [
                *(part for m in messages for part in m.parts if isinstance(part, SystemPromptPart)),
                *(self._get_instruction_parts(messages, parameters) or []),
            ]
            briefing = Briefing("\n\n".join(part.content for part in parts))
        turns = turns_of(messages)
        # It reads no notes, so it is shown each outcome as the result of a call.
        turns[-1].calls[:0] = [Call(each.process, {}, each.result) for each in briefing.outcomes]
        answer = self._answer(briefing, turns, parameters, settings)
        async with aclosing(answer):
            # A failure to load is raised here, where a list of models can still go on to its next.
            first = await anext(answer)
            yield _Stream(parameters, self._name, first, answer)

    async def _answer(
        self,
        briefing: Briefing,
        turns: list[Turn],
        parameters: ModelRequestParameters,
        settings: ModelSettings,
    ) -> AsyncGenerator[Piece | Call]:
        tools = [*parameters.function_tools, *parameters.output_tools]
        menu = menu_of(briefing, tools_for(turns[-1].message, tools))
        may_reply = parameters.allow_text_output
        outputs = set() if may_reply else {tool.name for tool in parameters.output_tools}
        step = NextStep(menu.actions, turns, briefing.instructions, outputs)
        if step.foregone:
            yield step.foregone
            return
        if step.actions:
            choosing = self._generate(
                lambda kept: prompts.choosing(menu, kept, may_reply=may_reply),
                turns,
                id_slot=0,
                temperature=0,
                max_tokens=STEP_TOKENS,
                json_schema=step.schema(),
            )
            pieces = [piece async for piece in choosing]
            yield Piece("", pieces[-1].input_tokens, pieces[-1].output_tokens)
            if call := step.read("".join(piece.text for piece in pieces)):
                yield call
                return
        background = menu.background if menu.actions else briefing.instructions
        remembered = list(menu.remembered.values())
        replying = self._generate(
            lambda kept: prompts.replying(background, kept, step.lacking, remembered),
            turns,
            id_slot=1,
            temperature=settings.get("temperature", 0),
            max_tokens=settings.get("max_tokens", REPLY_TOKENS),
            stop=settings.get("stop_sequences", []),
        )
        async with aclosing(replying):
            async for piece in replying:
                yield piece

    async def _generate(
        self,
        prompt: Callable[[list[Turn]], list[prompts.Message]],
        turns: list[Turn],
        **options: Any,
    ) -> AsyncGenerator[Piece]:
        """Generate from as much of the conversation as fits."""
        while True:
            request = {"messages": prompt(turns), **options}
            try:
                async with aclosing(self._engine.generate(request)) as pieces:
                    async for piece in pieces:
                        yield piece
                return
            except ModelUnavailable as error:
                less = shortened(turns) if isinstance(error, PromptTooLong) else None
                if less is None:
                    raise ModelAPIError(self._name, error.message) from None
                turns = less


@dataclass
class _Stream(StreamedResponse):
    _name: str
    _first: Piece | Call
    _rest: AsyncGenerator[Piece | Call]
    _started: datetime = field(default_factory=lambda: datetime.now(UTC))
    _closed: bool = False

    async def _get_event_iterator(self) -> AsyncIterator[ModelResponseStreamEvent]:
        item: Piece | Call | None = self._first
        self.finish_reason = "stop"
        while item is not None and not self._closed:
            if isinstance(item, Call):
                self.finish_reason = "tool_call"
                yield self._parts_manager.handle_tool_call_part(
                    vendor_part_id="call", tool_name=item.name, args=item.arguments
                )
            else:
                self._usage += RequestUsage(
                    input_tokens=item.input_tokens, output_tokens=item.output_tokens
                )
                if item.cut_off:
                    self.finish_reason = "length"
                if item.text:
                    for event in self._parts_manager.handle_text_delta(
                        vendor_part_id="text", content=item.text
                    ):
                        yield event
            item = await anext(self._rest, None)

    async def close_stream(self) -> None:
        self._closed = True

    @property
    def model_name(self) -> str:
        return self._name

    @property
    def provider_name(self) -> str:
        return LOCAL

    @property
    def provider_url(self) -> None:
        return None

    @property
    def timestamp(self) -> datetime:
        return self._started
