"""One turn: a customer's message in, model requests and tool calls, a reply out."""

import asyncio
import logging
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pydantic_ai import (
    Agent,
    AgentRunResult,
    ModelMessage,
    ModelResponse,
    UsageLimitExceeded,
    UsageLimits,
    capture_run_messages,
)
from pydantic_ai.models import Model
from pydantic_ai.tool_manager import ToolManager

from deskhand import errors
from deskhand.agents import history
from deskhand.agents.checkpoints import Checkpoint, CheckpointedModel, CheckpointedToolbox
from deskhand.agents.conversations import Asked, Conversations
from deskhand.agents.events import Reporter
from deskhand.agents.repairs import Repairs
from deskhand.agents.replay import ReplaySafeToolbox
from deskhand.agents.replies import OnEvent, Reply
from deskhand.agents.structured import Structured
from deskhand.agents.toolset import ToolboxToolset
from deskhand.config.agent import AgentSettings
from deskhand.config.environment import Environment
from deskhand.config.units import NEVER, format_duration
from deskhand.models import Models
from deskhand.tools.factory import Caller, ToolFactory
from deskhand.tools.toolbox import Toolbox
from deskhand.web import SeenUrls

log = logging.getLogger(__name__)


def _as_first_given(
    conversation: str, messages: str, code: str | None, input_tokens: int, output_tokens: int
) -> Reply:
    _, text, calls = history.parse_turn(messages)
    cause = "The turn with this idempotency key failed. Use a new key to try again."
    error = errors.Recorded({"code": code, "message": cause}) if code else None
    return Reply(text, conversation, calls, error, input_tokens, output_tokens)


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

    async def in_conversation(
        self, conversations: Conversations, asked: Asked, on_event: OnEvent | None
    ) -> Reply:
        limits, id, key = self._agent.limits, asked.conversation, asked.idempotency_key
        async with conversations.hold(id, self.caller.agent, self.caller.customer) as held:
            if key and (taken := await conversations.turn_with_key(held, key)):
                return _as_first_given(id, *taken)
            seen = SeenUrls.from_json(held.seen_urls)
            if asked.history is None:
                turns = await conversations.latest_turns(held, limits.history_turns)
                earlier = history.load(turns, limits.history_chars)
            else:
                earlier = history.given(asked.history, limits.history_chars)
                seen.note("\n".join(text for role, text in asked.history if role == "user"))

            answer, messages, failure = await self._attempt(seen, earlier, asked, on_event)
            cancelled = isinstance(failure, asyncio.CancelledError)
            usages = [message.usage for message in messages if isinstance(message, ModelResponse)]
            reply = Reply(
                answer,
                id,
                history.tool_calls(messages),
                self._explain(failure) if failure else None,
                input_tokens=sum(usage.input_tokens for usage in usages),
                output_tokens=sum(usage.output_tokens for usage in usages),
            )
            # A cancelled turn with a key will be asked for again, and must then be taken again.
            if not (cancelled and key):
                held.seen_urls = seen.to_json()
                await conversations.save_turn(held, asked, reply, history.dump(messages))
        if failure and cancelled:
            raise failure
        return reply

    async def _attempt(
        self, seen: SeenUrls, earlier: list[ModelMessage], asked: Asked, on_event: OnEvent | None
    ) -> tuple[str, list[ModelMessage], BaseException | None]:
        with capture_run_messages() as captured:
            try:
                model, toolbox = await self._model(), await self._toolbox(seen)
                if key := asked.idempotency_key:
                    toolbox = ReplaySafeToolbox(toolbox, repr((asked.conversation, key)))
                result = await self._ask(model, toolbox, earlier, on_event)
            except (Exception, asyncio.CancelledError) as failure:
                # What the tools did before the failure must stay in the history.
                fallback = self._agent.fallback_reply
                return (
                    fallback,
                    history.closed(captured[len(earlier) :], self.text, fallback),
                    failure,
                )
        return result.output, result.new_messages(), None

    async def in_run(
        self, checkpoint: Checkpoint, node: str, output_schema: dict[str, Any] | None
    ) -> dict[str, Any]:
        """With no history. A failure is raised, since a process must not take it for an answer."""
        seen, structured = SeenUrls(), Structured(output_schema) if output_schema else None
        try:
            model = CheckpointedModel(await self._model(), checkpoint, self._explain)
            toolbox = CheckpointedToolbox(await self._toolbox(seen), checkpoint, node, seen)
            # Checkpoints are matched by their order, which parallel calls would not repeat.
            with ToolManager.parallel_execution_mode("sequential"):
                result = await self._ask(model, toolbox, [], None, structured)
        except Exception as failure:
            raise self._explain(failure) from None
        calls = history.tool_calls(result.new_messages())
        return {
            "value" if structured else "text": result.output,
            "tool_calls": [vars(call) for call in calls if call.name in toolbox.tools],
        }

    async def _model(self) -> Model:
        """Outside the turn's time limit, since the first use of a model may download it."""
        return await self.models.get(self._agent.model or self.tools.definition.settings.model)

    async def _toolbox(self, seen: SeenUrls) -> Toolbox:
        seen.note(self._instructions)
        seen.note(self.text)
        return await self.tools.toolbox(replace(self.caller, seen=seen))

    async def _ask(
        self,
        model: Model,
        toolbox: Toolbox,
        earlier: list[ModelMessage],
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
        if structured:
            agent.output_validator(structured.checked)
        async with asyncio.timeout(None if limits.time == NEVER else limits.time):
            return await agent.run(
                self.text,
                message_history=earlier,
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
