"""One turn: a customer's message in, model requests and tool calls, a reply out."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

from pydantic_ai import (
    Agent,
    AgentRunResult,
    ModelSettings,
    UsageLimitExceeded,
    UsageLimits,
    capture_run_messages,
)
from pydantic_ai.models import Model
from pydantic_ai.tool_manager import ToolManager

from deskhand import errors
from deskhand.agents import history, notes, traces
from deskhand.agents.checkpoints import Checkpoint, CheckpointedModel, CheckpointedToolbox
from deskhand.agents.events import Reporter
from deskhand.agents.exchanges import (
    History,
    Said,
    TurnJournal,
    TurnRequest,
    TurnResult,
    fallback_reply,
)
from deskhand.agents.history import Prompt
from deskhand.agents.messages import storable
from deskhand.agents.repairs import Repairs
from deskhand.agents.replay import JournaledChain, JournaledToolbox
from deskhand.agents.replies import Reply
from deskhand.agents.structured import Structured
from deskhand.agents.toolset import ToolboxToolset
from deskhand.agents.tracing import Tracing
from deskhand.config.agent import AgentSettings
from deskhand.config.environment import Environment
from deskhand.config.units import NEVER, format_duration
from deskhand.models import Models
from deskhand.models.briefing import BRIEFING_SETTING
from deskhand.models.fallback import FallbackChain
from deskhand.models.metering import Meter
from deskhand.tools.factory import Caller, ToolFactory
from deskhand.tools.following import following
from deskhand.tools.toolbox import Toolbox
from deskhand.web import SeenUrls

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Turn:
    caller: Caller
    said: Said
    environment: Environment
    models: Models
    tools: ToolFactory
    clock: Callable[[], float]
    tracing: Tracing
    meters: list[Meter] | None = None

    @cached_property
    def _agent(self) -> AgentSettings:
        return self.tools.definition.agent(self.caller.agent)

    @cached_property
    def _instructions(self) -> str:
        return self.environment.fill_known(self._agent.instructions)

    async def in_conversation(self, request: TurnRequest) -> TurnResult:
        """Take the turn. A failure, and a cancellation too, is a part of the result."""
        before, meter = request.history, Meter(request.token_limit)
        if request.given_history is not None:
            given = history.given(request.given_history, self._agent.limits.history_chars)
            before = replace(before, exchanges=given)
        seen, journal = self._seen_urls(before), request.journal
        mentioned = journal.mentioned if journal else set()

        async def note_customers(*customers: str | None) -> None:
            mentioned.update(filter(None, customers))

        failure: BaseException | None = None
        prompt, reporter = None, Reporter(request.on_event) if request.on_event else None
        with capture_run_messages() as captured:
            try:
                if journal:
                    await journal.load()
                model = await self._model(meter, reporter, request.is_taken_over, journal)
                caller = replace(self.caller, seen=seen, note_customers=note_customers)
                toolbox = await self._toolbox(caller, before)
                toolbox.briefing = replace(toolbox.briefing, outcomes=tuple(request.outcomes))
                if request.customer_now and self._agent.processes:
                    toolbox = following(toolbox, self.tools, caller, request.customer_now)
                if journal:
                    toolbox = JournaledToolbox(toolbox, journal, seen)
                prompt = self._prompt(before, toolbox)
                result = await self._ask(model, toolbox, prompt, reporter)
                messages = result.new_messages()[1:]
                answer = storable(traces.reply_in(messages))
            except (Exception, asyncio.CancelledError) as error:
                # What the tools did before the failure must stay in the history.
                failure, answer = (
                    error,
                    fallback_reply(self._agent, self.tools.definition.settings, before.locale),
                )
                messages = traces.closed(captured[len(prompt.history) :] if prompt else [], answer)
        reply = Reply(
            text=answer,
            conversation=request.conversation,
            tool_calls=traces.tool_calls(messages),
            error=self._explain(failure) if failure else None,
            input_tokens=meter.input_tokens,
            output_tokens=meter.output_tokens,
            cached_tokens=meter.cached_tokens,
            model=meter.model,
            cost=meter.cost,
            first_token_seconds=meter.first_token_seconds,
        )
        return TurnResult(
            reply=reply,
            trace=traces.dump(messages, answer),
            note=prompt.note if prompt else None,
            seen_urls=seen.to_json(),
            charged_tokens=meter.charged_tokens,
            mentioned=mentioned - {before.customer},
            cancelled=failure if isinstance(failure, asyncio.CancelledError) else None,
        )

    async def in_run(
        self,
        before: History,
        checkpoint: Checkpoint,
        node: str,
        output_schema: dict[str, Any] | None,
        meter: Meter,
    ) -> dict[str, Any]:
        """Take an agent node's turn. A failure is raised, so that it is not taken for an answer."""
        seen = self._seen_urls(before)
        structured = Structured(output_schema) if output_schema else None
        try:
            model = CheckpointedModel(await self._model(meter), checkpoint, self._explain)
            tools = await self._toolbox(replace(self.caller, seen=seen), before)
            toolbox = CheckpointedToolbox(tools, checkpoint, node, seen)
            # Checkpoints are matched by their order, which parallel calls would not repeat.
            with ToolManager.parallel_execution_mode("sequential"):
                result = await self._ask(
                    model, toolbox, self._prompt(before, toolbox), None, structured
                )
        except Exception as failure:
            raise self._explain(failure) from None
        calls = traces.tool_calls(result.new_messages())
        return {
            "value" if structured else "text": result.output,
            "tool_calls": [vars(call) for call in calls if call.name in toolbox.tools],
        }

    async def _model(
        self,
        meter: Meter,
        reporter: Reporter | None = None,
        is_taken_over: Callable[[], Awaitable[bool]] | None = None,
        journal: TurnJournal | None = None,
    ) -> Model:
        """Get the model outside the turn's time limit, since its first use may download it."""
        if self.meters is not None and meter not in self.meters:
            self.meters.append(meter)
        model = await self.models.get(self._agent.model or self.tools.definition.settings.model)
        parts = (model, meter, self._agent.limits.time, reporter, is_taken_over)
        return JournaledChain(journal, *parts) if journal else FallbackChain(*parts)

    def _settings(self) -> dict[str, Any]:
        of_project = self.tools.definition.settings.model_settings
        return self.models.settings(of_project, self._agent.model_settings)

    def _seen_urls(self, before: History) -> SeenUrls:
        """Admit the addresses that the author and the customer wrote, and none of the model's."""
        seen = SeenUrls.from_json(before.seen_urls)
        outside_turns = (said for each in before.exchanges if not each.note for said in each.said)
        seen.note("\n".join(said.text for said in outside_turns if said.author == "customer"))
        seen.note(self._instructions)
        seen.note(self.said.text)
        return seen

    async def _toolbox(self, caller: Caller, before: History) -> Toolbox:
        toolbox = await self.tools.toolbox(caller)
        toolbox.briefing = replace(
            toolbox.briefing,
            instructions=self._instructions,
            now=notes.local_time(self.clock(), self.tools.definition.settings),
            customer_name=before.customer_name,
        )
        return toolbox

    def _prompt(self, before: History, toolbox: Toolbox) -> Prompt:
        briefing, most_chars = toolbox.briefing, self._agent.limits.history_chars
        about = notes.circumstances(briefing, self.tools.definition.settings)
        return history.prompt(before.exchanges, self.said, about, dict(briefing.facts), most_chars)

    async def _ask(
        self,
        model: Model,
        toolbox: Toolbox,
        prompt: Prompt,
        reporter: Reporter | None,
        structured: Structured | None = None,
    ) -> AgentRunResult[Any]:
        limits = self._agent.limits
        agent: Agent[None, Any] = Agent(
            model,
            name=self.caller.agent,
            instructions=self._instructions,
            output_type=structured.output_type if structured else str,
            toolsets=[ToolboxToolset(toolbox, limits.tool_calls, has_notes=True)],
            capabilities=[Repairs(), *self.tracing.capabilities],
            # A call to an unknown tool counts as a retry, and only the limits may end a turn.
            retries=limits.requests,
        )
        if structured:
            agent.output_validator(structured.checked)
        async with asyncio.timeout(None if limits.time == NEVER else limits.time):
            return await agent.run(
                prompt.content,
                message_history=prompt.history,
                model_settings=cast(
                    "ModelSettings", {**self._settings(), BRIEFING_SETTING: toolbox.briefing}
                ),
                usage_limits=UsageLimits(request_limit=limits.requests),
                event_stream_handler=reporter,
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
        cause = str(failure).rstrip(".") or type(failure).__name__
        return errors.ModelUnavailable(
            f"The model failed: {self.environment.without_secrets(cause):.800}. "
            "Check the 'model' setting, its key and its server."
        )
