"""Plays one scenario once, in a sandbox of its own."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from deskhand.config.document import Document
from deskhand.config.nodes import Place
from deskhand.config.scenario import ANY_KEY, ExpectedMessage, Scenario, Step
from deskhand.config.times import parse_time
from deskhand.errors import DeskhandError, suggestion
from deskhand.processes import Run
from deskhand.project.runtimes import Runtimes
from deskhand.project.sandbox import OutsideCall, Sandbox, Sandboxes
from deskhand.project.scenario_files import named_tools
from deskhand.project.validation import Draft
from deskhand.records.names import stored_key
from deskhand.scenarios import matching
from deskhand.scenarios.matching import shown
from deskhand.scenarios.results import Attempt, Failure, Line, Speaker
from deskhand.web.request import HttpResponse


@dataclass(frozen=True)
class Stage:
    """What all the scenarios of one test share."""

    sandboxes: Sandboxes
    runtimes: Runtimes
    draft: Draft
    model: str | None


class Player:
    def __init__(self, stage: Stage, scenario: Scenario, document: Document) -> None:
        self._stage = stage
        self._scenario = scenario
        self._document = document
        self._settings = stage.draft.definition.settings
        self._attempt = Attempt()
        self._conversation: str | None = None
        self._sent: list[OutsideCall] = []
        self._checked_runs: set[str] = set()
        self._place: Place = ("records",)

    async def play(self) -> Attempt:
        scenario, began = self._scenario, time.monotonic()
        now = parse_time(scenario.now, ZoneInfo(self._settings.timezone)) if scenario.now else None
        records = {
            collection: {key: dict(record) for key, record in by_key.items()}
            for collection, by_key in scenario.records.items()
        }
        try:
            async with self._stage.sandboxes.open(
                records=records,
                now=now,
                model=self._stage.model,
                http=self._http_answer,
                mcp=self._mcp_answer,
                draft=self._stage.draft,
            ) as trial:
                try:
                    await self._play_in(trial)
                finally:
                    used = trial.usage()
                    self._attempt.charge(used.input_tokens + used.output_tokens, used.cost)
        except DeskhandError as error:
            self._fail(self._place, "no error", f"{error.code}: {error.message}")
        self._attempt.seconds = round(time.monotonic() - began, 3)
        return self._attempt

    async def _play_in(self, trial: Sandbox) -> None:
        scenario = self._scenario
        if scenario.agent:
            await self._check_tool_names(trial, scenario.agent)
            self._place = ("memory",)
            for fact in scenario.memory:
                assert scenario.customer
                await trial.memory.save(scenario.agent, scenario.customer, fact)
        for index, step in enumerate(scenario.steps):
            # After one failure the conversation is no longer the one that was written.
            if self._attempt.failures:
                return
            self._place = ("steps", index)
            await self._take(trial, step)
            sent = await trial.sent()
            for call in sent[len(self._sent) :]:
                self._note("sent", _described(call))
            self._sent = sent
        if not self._attempt.failures:
            self._place = ("then",)
            await self._check_records(trial)
            await self._check_sent()
        # A run that a tool or a trigger started may be why something is missing.
        for run in await trial.runs.latest(status="failed"):
            if run.id not in self._checked_runs:
                self._note("run", _ending(run))

    async def _check_tool_names(self, trial: Sandbox, agent: str) -> None:
        """Check the names that `check` could not, since only an MCP server knows its tools."""
        if self._stage.draft.definition.agents[agent].mcp:
            tools = await trial.tool_names(agent)
            for place, name in named_tools(self._scenario):
                if name not in tools:
                    self._fail(place, f"the agent to have {name!r}", suggestion(name, tools))

    async def _take(self, trial: Sandbox, step: Step) -> None:
        if step.say is not None:
            await self._say(trial, step, step.say)
        elif step.run:
            self._note("run", f"{step.run.process} {shown(step.run.input)}")
            try:
                run = await trial.run(
                    step.run.process, step.run.input, customer=self._scenario.customer
                )
            except DeskhandError as error:
                if error.code != step.error:
                    raise
                self._note("run", f"{error.code}: {error.message}")
            else:
                self._check_run(step, run)
        elif asking := await trial.approvals():
            self._note("approval", f"{asking[0].question} {'Yes' if step.approve else 'No'}.")
            self._check_run(step, await trial.answer(asking[0].id, bool(step.approve)))
        else:
            self._fail(self._place, "an approval to answer", "No run waits for one.")

    async def _say(self, trial: Sandbox, step: Step, text: str) -> None:
        scenario, place = self._scenario, self._place
        assert scenario.agent
        self._note("customer", text)
        reply = await trial.chat(
            scenario.agent, text, customer=scenario.customer, conversation=self._conversation
        )
        self._conversation = reply.conversation
        made = [f"{call.name} {shown(call.arguments)}" for call in reply.tool_calls]
        for described, call in zip(made, reply.tool_calls, strict=True):
            self._note("call", f"{described} -> {call.result}")
        self._note("agent", reply.text)
        if reply.error:
            raise reply.error
        got = "\n".join(made) or "No call was made."
        if (missing := matching.first_missing_call(step.calls, reply.tool_calls)) is not None:
            wanted = step.calls[missing]
            details = f" with {shown(wanted.args)}" if wanted.args else ""
            details += f" that gives {shown(wanted.result)}" if wanted.result != {} else ""
            details += f", after call {missing} of the list" if missing else ""
            tools = " or ".join(wanted.tool)
            self._fail((*place, "calls", missing), f"a call of {tools}{details}", got)
        for tool in sorted({call.name for call in reply.tool_calls} & set(step.never_calls)):
            self._fail((*place, "never_calls"), f"no call of {tool}", got)
        for key, words in matching.unmet_in_text(step.reply, reply.text):
            self._fail((*place, "reply", key), f"a reply that {words}", reply.text)
        if step.reply.judge and (why := await self._objection(step.reply.judge, reply.text)):
            self._fail((*place, "reply", "judge"), shown(step.reply.judge), why)

    def _check_run(self, step: Step, run: Run) -> None:
        self._note("run", got := _ending(run))
        self._checked_runs.add(run.id)
        if (run.error["code"] if run.error else None) != step.error:
            wanted = f"the error {step.error}" if step.error else "no error"
            self._fail((*self._place, "error"), wanted, got)
        elif step.expects_output and not (
            run.status == "succeeded" and matching.fits(step.output, run.output)
        ):
            self._fail((*self._place, "output"), f"the output {shown(step.output)}", got)

    async def _check_records(self, trial: Sandbox) -> None:
        then, changes = self._scenario.then, await trial.changes()
        unnamed = {(change.collection, change.key): change for change in changes}
        for collection, by_key in then.records.items():
            key_case = self._settings.data.rules(collection).key_case
            for key in sorted(by_key, key=ANY_KEY.__eq__):
                expected, place = by_key[key], ("then", "records", collection, key)
                if key == ANY_KEY:
                    written = {
                        each.key: each.after
                        for each in unnamed.values()
                        if each.collection == collection and each.change != "deleted"
                    }
                    fitting = [k for k in written if matching.record_fits(expected, written, k)]
                    if fitting:
                        del unnamed[collection, fitting[0]]
                    elif expected is not None or written:
                        wanted = f"a write to {collection} like {shown(expected)}"
                        self._fail(place, wanted, shown(written) if written else "There is none.")
                    continue
                unnamed.pop((collection, stored_key(key, key_case)), None)
                record = await trial.records.get(collection, key)
                if not matching.record_fits(expected, {key: record.value} if record else {}, key):
                    state = "not to exist" if expected is None else f"to be like {shown(expected)}"
                    got = shown(record.value) if record else "There is no such record."
                    self._fail(place, f"the record {collection}/{key} {state}", got)
        if then.only and unnamed:
            lines = [
                f"{each.collection}/{each.key} was {each.change}: {shown(each.after)}"
                for each in unnamed.values()
            ]
            self._fail(("then", "only"), "nothing else to be written", "\n".join(lines))

    async def _check_sent(self) -> None:
        expected, later = self._scenario.then.sent, iter(self._sent)
        got = "\n".join(map(_described, self._sent)) or "Nothing was sent."
        if expected == [] and self._sent:
            self._fail(("then", "sent"), "nothing to be sent", got)
        for index, wanted in enumerate(expected or ()):
            objections = []
            for call in later:
                if _is_like(wanted, call):
                    why = wanted.judge and await self._objection(wanted.judge, call.text)
                    if not why:
                        break
                    objections.append(why)
            else:
                like = shown(wanted.model_dump(exclude_defaults=True))
                place = ("then", "sent", index)
                self._fail(place, f"something sent like {like}", "\n".join([got, *objections]))
                return

    async def _objection(self, sentence: str, text: str) -> str | None:
        from deskhand.scenarios.judge import objection

        # The judge stays the same while `--model` changes whom it judges.
        agent = self._stage.draft.definition.agents.get(self._scenario.agent or "")
        setting = (agent and agent.model) or self._settings.model
        model = partial(self._stage.runtimes.models.get, setting)
        return await objection(model, sentence, text, self._attempt)

    def _http_answer(self, call: OutsideCall) -> HttpResponse | None:
        method = call.details["method"]
        for answer in self._scenario.http:
            if call.target.startswith(answer.url) and (answer.method or method).upper() == method:
                return HttpResponse(status=answer.status, headers={}, body=answer.body)
        return None

    def _mcp_answer(self, call: OutsideCall) -> str | None:
        answers = self._scenario.mcp
        answer = answers.get(call.target, answers.get(call.details["tool"]))
        return answer if answer is None or isinstance(answer, str) else shown(answer)

    def _note(self, who: Speaker, text: str) -> None:
        self._attempt.transcript.append(Line(who, text))

    def _fail(self, place: Place, expected: str, got: str) -> None:
        step = int(place[1]) + 1 if place[0] == "steps" else None
        self._attempt.failures.append(Failure(step, self._document.line(place), expected, got))


def _is_like(wanted: ExpectedMessage, call: OutsideCall) -> bool:
    address: dict[str, Any] = {"to": wanted.to, "channel": wanted.channel}
    return all(
        given is None or str(call.details.get(key)) == given for key, given in address.items()
    ) and not any(matching.unmet_in_text(wanted, call.text))


def _described(call: OutsideCall) -> str:
    return f"{call.kind} {call.target}: {call.text}"


def _ending(run: Run) -> str:
    if run.error:
        return f"{run.process} failed: {run.error['code']}: {run.error['message']}"
    if run.status == "succeeded":
        return f"{run.process} gave {shown(run.output)}"
    return f"{run.process} is {run.status}. {run.question or ''}".strip()
