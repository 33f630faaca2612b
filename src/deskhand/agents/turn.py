"""One turn: a customer's message in, model requests and tool calls, a reply out."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

from pydantic_ai import (
    Agent,
    AgentRunResult,
    ModelMessage,
    ModelSettings,
    UsageLimitExceeded,
    UsageLimits,
    capture_run_messages,
)
from pydantic_ai.models import Model
from pydantic_ai.tool_manager import ToolManager

from deskhand import errors
from deskhand.agents import history, traces
from deskhand.agents.checkpoints import Checkpoint, CheckpointedModel, CheckpointedToolbox
from deskhand.agents.events import Reporter
from deskhand.agents.exchanges import History, TurnRequest, TurnResult
from deskhand.agents.messages import storable
from deskhand.agents.metering import Meter, MeteredModel
from deskhand.agents.repairs import Repairs
from deskhand.agents.replay import ReplaySafeToolbox
from deskhand.agents.replies import OnEvent, Reply
from deskhand.agents.structured import Structured
from deskhand.agents.toolset import ToolboxToolset
from deskhand.config.agent import AgentSettings
from deskhand.config.environment import Environment
from deskhand.config.units import NEVER, format_duration
from deskhand.models import Models
from deskhand.models.briefing import BRIEFING_SETTING
from deskhand.tools.factory import Caller, ToolFactory
from deskhand.tools.toolbox import Toolbox
from deskhand.web import SeenUrls

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Turn:
    caller: Caller
    text: str
    environment: Environment
    models: Models
    tools: ToolFactory

    @cached_property
    def _agent(self) -> AgentSettings:
        return self.tools.definition.agent(self.caller.agent)

    @cached_property
    def _instructions(self) -> str:
        return self.environment.fill_known(self._agent.instructions)

    async def in_conversation(self, request: TurnRequest) -> TurnResult:
        """Take the turn. A failure, and a cancellation too, is a part of the result."""
        seen, meter = SeenUrls.from_json(request.history.seen_urls), Meter(request.token_limit)
        earlier, text = self._prompt(request.history, request.given_history, seen)
        mentioned: set[str] = set()

        async def note_customers(*customers: str | None) -> None:
            mentioned.update(filter(None, customers))

        failure: BaseException | None = None
        with capture_run_messages() as captured:
            try:
                model = MeteredModel(await self._model(), meter)
                toolbox = await self.tools.toolbox(
                    replace(self.caller, seen=seen, note_customers=note_customers)
                )
                if request.replay_key:
                    toolbox = ReplaySafeToolbox(toolbox, request.replay_key)
                result = await self._ask(model, toolbox, earlier, text, request.on_event)
                answer, messages = storable(result.output), result.new_messages()[1:]
            except (Exception, asyncio.CancelledError) as error:
                # What the tools did before the failure must stay in the history.
                failure, answer = error, storable(self._agent.fallback_reply)
                messages = traces.closed(captured[len(earlier) :], answer)
        reply = Reply(
            answer,
            request.conversation,
            traces.tool_calls(messages),
            self._explain(failure) if failure else None,
            meter.input_tokens,
            meter.output_tokens,
        )
        return TurnResult(
            reply,
            traces.dump(messages, answer),
            seen.to_json(),
            meter.charged_tokens,
            mentioned - {request.customer},
            failure if isinstance(failure, asyncio.CancelledError) else None,
        )

    async def in_run(
        self,
        before: History,
        checkpoint: Checkpoint,
        node: str,
        output_schema: dict[str, Any] | None,
    ) -> dict[str, Any]:
        """Take an agent node's turn. A failure is raised, so that it is not taken for an answer."""
        seen = SeenUrls.from_json(before.seen_urls)
        structured = Structured(output_schema) if output_schema else None
        earlier, text = self._prompt(before, None, seen)
        try:
            model = CheckpointedModel(await self._model(), checkpoint, self._explain)
            tools = await self.tools.toolbox(replace(self.caller, seen=seen))
            toolbox = CheckpointedToolbox(tools, checkpoint, node, seen)
            # Checkpoints are matched by their order, which parallel calls would not repeat.
            with ToolManager.parallel_execution_mode("sequential"):
                result = await self._ask(model, toolbox, earlier, text, None, structured)
        except Exception as failure:
            raise self._explain(failure) from None
        calls = traces.tool_calls(result.new_messages())
        return {
            "value" if structured else "text": result.output,
            "tool_calls": [vars(call) for call in calls if call.name in toolbox.tools],
        }

    async def _model(self) -> Model:
        """Get the model outside the turn's time limit, since its first use may download it."""
        return await self.models.get(self._agent.model or self.tools.definition.settings.model)

    def _settings(self) -> dict[str, Any]:
        of_project = self.tools.definition.settings.model_settings
        return self.models.settings(of_project, self._agent.model_settings)

    def _prompt(
        self, before: History, given: Sequence[tuple[str, str]] | None, seen: SeenUrls
    ) -> tuple[list[ModelMessage], str]:
        """Return the model's history and the text that follows it, and admit their addresses."""
        most_chars = self._agent.limits.history_chars
        if given is None:
            earlier, text = history.prompt(before.exchanges, self.text, most_chars)
        else:
            earlier, text = history.given(given, most_chars), self.text
            seen.note("\n".join(said for role, said in given if role == "user"))
        seen.note(self._instructions)
        seen.note(text)
        return earlier, text

    async def _ask(
        self,
        model: Model,
        toolbox: Toolbox,
        earlier: list[ModelMessage],
        text: str,
        on_event: OnEvent | None,
        structured: Structured | None = None,
    ) -> AgentRunResult[Any]:
        limits = self._agent.limits
        agent: Agent[None, Any] = Agent(
            model,
            name=self.caller.agent,
            instructions=self._instructions,
            output_type=structured.output_type if structured else str,
            toolsets=[ToolboxToolset(toolbox, limits.tool_calls)],
            capabilities=[Repairs()],
            # A call to an unknown tool counts as a retry, and only the limits may end a turn.
            retries=limits.requests,
        )
        briefing = replace(toolbox.briefing, instructions=self._instructions)
        if structured:
            agent.output_validator(structured.checked)
        async with asyncio.timeout(None if limits.time == NEVER else limits.time):
            return await agent.run(
                text,
                message_history=earlier,
                model_settings=cast(
                    "ModelSettings", {**self._settings(), BRIEFING_SETTING: briefing}
                ),
                usage_limits=UsageLimits(request_limit=limits.requests),
                event_stream_handler=on_event and Reporter(on_event),
            )

    def _explain(self, failure: BaseException) -> errors.DeskhandError:
        limits = self._agent.limits
        if isinstance(failure, errors.DeskhandError):
            return failure
        if isinstance(failure, asyncio.CancelledError):
            return errors.TimedOut("The turn was cancelled.")
        if isinstance(failure, UsageLimitExceeded):
            return errors.TurnLimit(
                f"The model gave no answer within {limits.requests} requests and "
                f"{limits.tool_calls} tool calls. Clarify the instructions, or raise 'limits'."
            )
        if type(failure) is TimeoutError:
            return errors.TimedOut(
                f"The turn took over {format_duration(limits.time)}. "
                "Check the model, or raise 'limits.time'."
            )
        log.debug("The model failed", exc_info=failure)
        causes = failure.exceptions if isinstance(failure, ExceptionGroup) else [failure]
        cause = "; ".join(str(each).rstrip(".") or type(each).__name__ for each in causes)
        return errors.ModelUnavailable(
            f"The model failed: {self.environment.without_secrets(cause):.800}. "
            "Check the 'model' setting, its key and its server."
        )
