"""Drafts a scenario from a conversation: its messages, its calls and the records that it read."""

import io
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ruamel.yaml import YAML

from deskhand.config.definition import Definition
from deskhand.conversations.log import Log
from deskhand.conversations.transcripts import Transcripts
from deskhand.errors import InvalidArguments, NotFound, SandboxGone
from deskhand.processes.runs import Runs
from deskhand.project.runtimes import Runtimes
from deskhand.project.sandbox import Sandbox, Sandboxes
from deskhand.project.scenarios.given_records import Before, GivenRecords, from_history
from deskhand.records import Records
from deskhand.records.results import moment
from deskhand.records.rows import Address
from deskhand.scenarios.matching import parsed_result
from deskhand.tools.factory import built_in_names
from deskhand.tools.memory import Memory

_HEADING = "# Drafted from a conversation. It holds a customer's data, which erasure leaves here.\n"
_MOST_TURNS = 100
# A model words anything longer differently each time.
_IDENTIFIER = re.compile(r"[\w@.#+-]{1,40}")
_NUMBER = re.compile(r"(?<![\w.,:-])\d{3,}(?![.,:-]?\w)")


@dataclass(frozen=True)
class _Source:
    """The live project or a sandbox."""

    log: Log
    runs: Runs
    records: Records
    memory: Memory
    definition: Definition
    before: Before


async def draft_from(
    sandboxes: Sandboxes, runtimes: Runtimes, conversation: str, sandbox: str | None
) -> str:
    if sandbox is None:
        live = await runtimes.current()
        records = live.records
        parts = (runtimes.messaging.log, runtimes.runs, records, runtimes.memory, live.definition)
        return await _Drafter(_Source(*parts, from_history(records)), conversation).text()
    if not await sandboxes.exists(sandbox):
        raise SandboxGone
    async with sandboxes.open(sandbox) as trial:
        own = (trial.conversations, trial.runs, trial.records, trial.memory)
        source = _Source(*own, await trial.definition(), await _at_first(trial))
        return await _Drafter(source, conversation).text()


async def _at_first(trial: Sandbox) -> Before:
    changes = {(each.collection, each.key): each for each in await trial.changes()}

    async def before(address: Address, at: datetime) -> tuple[Any, str | None] | None:
        record, change = await trial.records.get(*address), changes.get(address)
        # An earlier chat in the same sandbox may have written it.
        if change and not (record and record.updated_at < at):
            return None if change.change == "created" else (change.before, change.customer)
        return (record.value, record.customer) if record else None

    return before


class _Drafter:
    def __init__(self, source: _Source, conversation: str) -> None:
        self._source = source
        self._id = conversation
        self._http: list[dict[str, Any]] = []
        self._mcp: dict[str, Any] = {}
        self._approvals: list[tuple[datetime, bool]] = []
        self._runs: set[str] = set()
        self._served: set[str] = set()
        """These are the tools of MCP servers."""

    async def text(self) -> str:
        source = self._source
        conversation = await source.log.get(self._id)
        turns = await Transcripts(source.log).turns(self._id, 0, _MOST_TURNS)
        if not (turns := [turn for turn in turns if turn["text"].strip() and not turn["error"]]):
            raise InvalidArguments("The agent has answered no text in this conversation yet.")
        asked = await source.log.messages(
            "conversation = ? AND author = 'customer' ORDER BY number DESC", self._id
        )
        began = {message.turn: moment(message.at) for message in asked}
        records = GivenRecords(source.before, await source.records.settings())
        agent = source.definition.agent(conversation.agent)
        called = {call["name"] for turn in turns for call in turn["tool_calls"]}
        if agent.mcp:
            self._served = called - {*built_in_names(agent), *agent.functions, *agent.processes}
        steps: list[dict[str, Any]] = []
        for turn in turns:
            at = began.get(turn["number"]) or moment(conversation.created_at)
            steps += self._approved_before(at)
            steps.append(_step(turn))
            for call in turn["tool_calls"]:
                await self._note(call, at, records)
        steps += self._approved_before(None)
        said = " ".join(str(call["arguments"]) for turn in turns for call in turn["tool_calls"])
        facts = await source.memory.facts(conversation.agent, conversation.customer)
        scenario: dict[str, Any] = {
            "agent": conversation.agent,
            "customer": conversation.customer,
            "now": moment(conversation.created_at).isoformat(timespec="seconds"),
            "records": records.given,
            "memory": [fact.text for fact in facts if fact.text not in said],
            "http": self._http,
            "mcp": self._mcp,
            "steps": steps,
        }
        if records.written:
            scenario["then"] = {"records": records.written}
        elif not (records.has_writes or self._runs or "hand_off" in called):
            # Otherwise a trigger may have written something that the calls do not show.
            scenario["then"] = {"only": True}
        return _HEADING + _as_yaml({key: part for key, part in scenario.items() if part})

    def _approved_before(self, at: datetime | None) -> list[dict[str, bool]]:
        due = sorted(each for each in self._approvals if at is None or each[0] <= at)
        self._approvals = [each for each in self._approvals if each not in due]
        return [{"approve": approved} for _, approved in due]

    async def _note(self, call: dict[str, Any], at: datetime, records: GivenRecords) -> None:
        result = parsed_result(call["result"])
        if call["name"].startswith("datastore_"):
            await records.note_call(call["name"], call["arguments"], result, at)
        elif (run := call.get("run")) and run not in self._runs:
            self._runs.add(run)
            await self._note_run(run, records)
        elif call["name"] in self._served:
            self._mcp.setdefault(call["name"], call["result"])

    async def _note_run(self, id: str, records: GivenRecords) -> None:
        try:
            run = await self._source.runs.describe(id)
        except NotFound:
            raise InvalidArguments(
                "A run of this conversation is no longer kept, so it cannot be played again."
            ) from None
        answers = [
            (datetime.fromisoformat(event["at"]), event["event"] == "approved")
            for event in run["events"]
            if event["event"] in ("approved", "rejected")
        ]
        for node in run["nodes"]:
            given, result = node.get("input"), node.get("result")
            # A scenario's clock stands still, so its run will get no further than this.
            if node["kind"] == "wait" or (isinstance(result, dict) and result.get("timed_out")):
                break
            if node["kind"] == "approval" and result and answers:
                self._approvals.append(answers.pop(0))
            if not (isinstance(given, dict) and isinstance(result, dict)):
                continue
            if node["kind"] == "data" and "collection" in given:
                at = datetime.fromisoformat(node["started_at"])
                await records.note_node(given, result, at, kept=not node.get("undone"))
            elif node["kind"] == "http":
                url = given["url"].partition("?")[0]
                self._http.append({"url": url, "status": result["status"], "body": result["body"]})


def _step(turn: dict[str, Any]) -> dict[str, Any]:
    """Expect the calls that worked, and the numbers that the reply took from their results."""
    made = turn["tool_calls"]
    worked = [each for each in made if "run" in each or not each["result"].startswith('{"error":')]
    calls = []
    for call in worked:
        args = {
            name: given
            for name, given in call["arguments"].items()
            if isinstance(given, str | int) and _IDENTIFIER.fullmatch(str(given))
        }
        calls.append({"tool": call["name"], **({"args": args} if args else {})})
    read = " ".join(call["result"] for call in worked if not call.get("run"))
    numbers = sorted(set(_NUMBER.findall(turn["reply"])) & set(_NUMBER.findall(read)))
    expected = {"calls": calls, "reply": {"has": numbers} if numbers else None}
    return {"say": turn["text"], **{key: part for key, part in expected.items() if part}}


def _as_yaml(scenario: dict[str, Any]) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.default_flow_style, yaml.width = None, 10_000
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.ignore_aliases = lambda _: True
    yaml.dump(scenario, text)
    return text.getvalue()
