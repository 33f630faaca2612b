"""Stored conversations, for people to read."""

from typing import Any

from deskhand import limits
from deskhand.db import Database, Row
from deskhand.errors import InvalidArguments, NotFound
from deskhand.ids import checked_id
from deskhand.records.results import moment

_SELECT = "SELECT id, agent, customer, created_at, updated_at, turns FROM conversations"


def _summary(row: Row) -> dict[str, Any]:
    id, agent, customer, created_at, updated_at, turns = row
    return {
        "id": id,
        "agent": agent,
        "customer": customer,
        "created_at": moment(created_at).isoformat(),
        "updated_at": moment(updated_at).isoformat(),
        "turn_count": turns,
    }


class Transcripts:
    def __init__(self, database: Database, project: int) -> None:
        self._database = database
        self._project = project

    async def _row(self, id: str) -> Row:
        sql = f"{_SELECT} WHERE project = ? AND id = ?"
        if found := await self._database.fetch(sql, self._project, checked_id("conversation", id)):
            return found[0]
        raise NotFound(f"There is no conversation {id!r}.")

    async def latest(
        self,
        *,
        agent: str | None = None,
        customer: str | None = None,
        limit: int = 50,
        before: str | None = None,
    ) -> list[dict[str, Any]]:
        """The last begun first. For the next page, pass the last one's id as `before`."""
        if not 1 <= limit <= limits.PAGE_RECORDS:
            raise InvalidArguments(f"'limit' is 1 to {limits.PAGE_RECORDS}, not {limit}.")
        sql, parameters = f"{_SELECT} WHERE project = ?", list[object]([self._project])
        for column, wanted in [("agent", agent), ("customer", customer)]:
            if wanted is not None:
                sql += f" AND {column} = ?"
                parameters.append(checked_id(column, wanted))
        if before:
            sql += " AND (created_at, id) < (?, ?)"
            parameters += [(await self._row(before))[3], before]
        sql += " ORDER BY created_at DESC, id DESC LIMIT ?"
        return [_summary(row) for row in await self._database.scan(sql, *parameters, limit)]

    async def get(self, id: str, *, after: int = 0, limit: int = 100) -> dict[str, Any]:
        """With its turns from the number `after` on, oldest first."""
        from deskhand.agents import history

        summary = _summary(await self._row(id))
        found = await self._database.fetch(
            "SELECT number, finished_at, publication, input_tokens, output_tokens, error, messages"
            " FROM turns WHERE project = ? AND conversation = ? AND number > ?"
            " ORDER BY number LIMIT ?",
            *(self._project, id, after, limit),
        )
        turns = []
        for number, finished_at, publication, input_tokens, output_tokens, error, stored in found:
            text, reply, calls = history.parse_turn(stored)
            turns.append(
                {
                    "number": number,
                    "finished_at": moment(finished_at).isoformat(),
                    "publication": publication,
                    "text": text,
                    "reply": reply,
                    "tool_calls": [vars(call) for call in calls],
                    "error": error,
                    "input_tokens": input_tokens,
                    "output_tokens": output_tokens,
                }
            )
        return {**summary, "turns": turns}
