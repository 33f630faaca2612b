"""One turn: a customer's message in, model requests and tool calls, a reply out."""

import asyncio
import logging
from dataclasses import dataclass

from pydantic_ai import (
    Agent,
    ModelMessage,
    ModelResponse,
    UsageLimitExceeded,
    UsageLimits,
    capture_run_messages,
)

from deskhand import errors
from deskhand.agents import history
from deskhand.agents.conversations import Conversations
from deskhand.agents.events import Reporter
from deskhand.agents.replies import OnEvent, Reply
from deskhand.agents.toolset import ToolboxToolset
from deskhand.config.agent import AgentSettings
from deskhand.config.environment import Environment
from deskhand.config.models import ModelSetting
from deskhand.config.units import NEVER, format_duration
from deskhand.models import Models
from deskhand.records import Author
from deskhand.tools.kit import ToolKit
from deskhand.tools.toolbox import Toolbox
from deskhand.web import SeenUrls

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Turn:
    name: str
    agent: AgentSettings
    model: ModelSetting
    environment: Environment
    models: Models
    kit: ToolKit
    conversations: Conversations

    async def take(
        self, text: str, customer: str | None, conversation: str, on_event: OnEvent | None
    ) -> Reply:
        limits = self.agent.limits
        async with self.conversations.hold(conversation, self.name, customer) as held:
            turns = await self.conversations.latest_turns(held, limits.history_turns)
            earlier = history.load(turns, limits.history_chars)
            instructions = self.environment.fill_known(self.agent.instructions)
            seen = SeenUrls.from_json(held.seen_urls)
            seen.note(instructions)
            seen.note(text)
            author = Author(agent=self.name, conversation=conversation)
            toolbox = self.kit.toolbox(self.agent, author, customer, seen)

            error, cancelled = None, None
            with capture_run_messages() as captured:
                try:
                    answer, messages = await self._ask(
                        text, instructions, earlier, toolbox, on_event
                    )
                except (Exception, asyncio.CancelledError) as failure:
                    # What the tools did before the failure must stay in the history.
                    cancelled = failure if isinstance(failure, asyncio.CancelledError) else None
                    error, answer = self._explain(failure), self.agent.fallback_reply
                    messages = history.closed(captured[len(earlier) :], text, answer)

            usages = [message.usage for message in messages if isinstance(message, ModelResponse)]
            reply = Reply(
                answer,
                conversation,
                history.tool_calls(messages),
                error,
                input_tokens=sum(usage.input_tokens for usage in usages),
                output_tokens=sum(usage.output_tokens for usage in usages),
            )
            held.seen_urls = seen.to_json()
            await self.conversations.save_turn(held, reply, history.dump(messages))
        if cancelled:
            raise cancelled
        return reply

    async def _ask(
        self,
        text: str,
        instructions: str,
        earlier: list[ModelMessage],
        toolbox: Toolbox,
        on_event: OnEvent | None,
    ) -> tuple[str, list[ModelMessage]]:
        limits = self.agent.limits
        agent = Agent(
            # Outside the time limit, since the first use of a model may download it.
            await self.models.get(self.model),
            name=self.name,
            instructions=instructions,
            toolsets=[ToolboxToolset(toolbox)],
            # A call to an unknown tool counts as a retry, and only the limits may end a turn.
            retries=limits.requests,
        )
        async with asyncio.timeout(None if limits.time == NEVER else limits.time):
            result = await agent.run(
                text,
                message_history=earlier,
                usage_limits=UsageLimits(
                    request_limit=limits.requests, tool_calls_limit=limits.tool_calls
                ),
                event_stream_handler=on_event and Reporter(on_event),
            )
        return result.output, result.new_messages()

    def _explain(self, failure: BaseException) -> errors.DeskhandError:
        limits = self.agent.limits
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
        cause = "; ".join(f"{str(each).rstrip('.') or type(each).__name__:.400}" for each in causes)
        return errors.ModelUnavailable(
            f"The model failed: {self.environment.without_secrets(cause)}. "
            "Check the 'model' setting, its key and its server."
        )
