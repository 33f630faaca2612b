"""The day's tokens for the channels, and the share of them that any one customer may use."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from deskhand import limits
from deskhand.config.channels import ChannelSettings
from deskhand.conversations.conversation import Conversation
from deskhand.db import Bulk, Database, Transaction
from deskhand.errors import RateLimited
from deskhand.ids import stable_id

log = logging.getLogger(__name__)

_DAY_SECONDS = 86400
_EVERYONE = ""
_ANONYMOUS_SHARE = 0.8
_CHARS_PER_TOKEN = 4

_CHARGE = Bulk(
    "INSERT INTO token_usage (project, day, account, tokens) SELECT * FROM {rows} WHERE true"
    " ON CONFLICT (project, day, account)"
    " DO UPDATE SET tokens = token_usage.tokens + excluded.tokens RETURNING account, tokens",
    project="bigint",
    day="bigint",
    account="text",
    tokens="bigint",
)


class BudgetSpent(RateLimited):
    """The day's tokens are used up, for everyone or for this customer."""

    def __init__(self, now: float) -> None:
        super().__init__(
            "Sorry, the assistant cannot answer any more today. Please write again tomorrow.",
            _DAY_SECONDS - now % _DAY_SECONDS,
        )


@dataclass(frozen=True)
class BudgetUsage:
    tokens: int
    limit: int
    customers_stopped: int

    @property
    def closed_to(self) -> str | None:
        """Say who gets no more answers today: `everyone`, `visitors`, or nobody."""
        if self.tokens >= self.limit:
            return "everyone"
        return "visitors" if self.tokens >= self.limit * _ANONYMOUS_SHARE else None


@dataclass(frozen=True)
class Allowance:
    """A turn may use `limit` tokens, of which `advance` were counted when it began."""

    limit: int
    advance: int
    day: int


class Budget:
    def __init__(self, database: Database, project: int, clock: Callable[[], float]) -> None:
        self._database = database
        self._project = project
        self._clock = clock

    def _day(self) -> int:
        return int(self._clock() // _DAY_SECONDS)

    def _shares(self, conversation: Conversation) -> list[str]:
        """Name the accounts by hashes, so that they can outlive an erasure until the day ends."""
        whose = {"customer": conversation.customer, "network": conversation.network}
        day = self._day()
        return [f"{kind}:{stable_id(self._project, day, id)}" for kind, id in whose.items() if id]

    async def turn_limit(
        self, transaction: Transaction, conversation: Conversation, settings: ChannelSettings
    ) -> int:
        """Return the most tokens that a turn may use now, or raise `BudgetSpent`."""
        accounts = [_EVERYONE, *self._shares(conversation)]
        found = await transaction.execute(
            "SELECT account, tokens FROM token_usage WHERE project = ? AND day = ?"
            f" AND account IN ({', '.join('?' * len(accounts))})",
            *(self._project, self._day(), *accounts),
        )
        spent: dict[str, int] = {row[0]: row[1] for row in found}
        total = spent.pop(_EVERYONE, 0)
        open_to_them = settings.daily_tokens * (_ANONYMOUS_SHARE if conversation.network else 1)
        left = settings.customer_tokens - max(spent.values(), default=0)
        if total >= open_to_them or left <= 0:
            raise BudgetSpent(self._clock())
        # A turn under way may finish, but a loop of tool calls must not eat everyone's share.
        return left + limits.TURN_OVERDRAFT_TOKENS

    async def begin_turn(
        self,
        transaction: Transaction,
        conversation: Conversation,
        chars: int,
        settings: ChannelSettings,
    ) -> Allowance:
        """Allow a turn that answers so many characters, or raise `BudgetSpent`."""
        if not conversation.network:
            return Allowance(await self.turn_limit(transaction, conversation, settings), 0, 0)
        # One address can begin many turns at once, so each is counted before it has ended.
        # Charging nothing locks the accounts, which makes those turns look one after another.
        await self._charge(transaction, conversation, 0, settings)
        limit = await self.turn_limit(transaction, conversation, settings)
        advance = chars // _CHARS_PER_TOKEN
        await self._charge(transaction, conversation, advance, settings)
        return Allowance(limit, advance, self._day())

    async def end_turn(
        self,
        transaction: Transaction,
        conversation: Conversation,
        allowance: Allowance,
        tokens: int,
        settings: ChannelSettings,
    ) -> None:
        """Count the tokens that a turn used, in place of its advance."""
        advance = allowance.advance if allowance.day == self._day() else 0
        await self._charge(transaction, conversation, tokens - advance, settings)

    async def charge(
        self, conversation: Conversation, tokens: int, settings: ChannelSettings
    ) -> None:
        """Count tokens that were used for a conversation outside its own turns."""
        async with self._database.transaction() as transaction:
            await self._charge(transaction, conversation, tokens, settings)

    async def _charge(
        self,
        transaction: Transaction,
        conversation: Conversation,
        tokens: int,
        settings: ChannelSettings,
    ) -> None:
        """Count tokens, and log each limit that they reach."""
        day, accounts = self._day(), [_EVERYONE, *self._shares(conversation)]
        rows = [(self._project, day, account, tokens) for account in accounts]
        for account, spent in await transaction.fetch_bulk(_CHARGE, rows):
            for limit, warning in _limits_of(account, settings):
                if spent - tokens < limit <= spent:
                    log.warning("%s until 00:00 UTC. %s", *warning)

    async def usage(self, settings: ChannelSettings) -> BudgetUsage:
        [(tokens, stopped)] = await self._database.fetch(
            "SELECT max(CASE WHEN account = '' THEN tokens END),"
            " count(CASE WHEN account LIKE 'customer:%' AND tokens >= ? THEN 1 END)"
            " FROM token_usage WHERE project = ? AND day = ?",
            *(settings.customer_tokens, self._project, self._day()),
        )
        return BudgetUsage(tokens or 0, settings.daily_tokens, stopped)

    async def purge(self) -> None:
        old = ("FROM token_usage WHERE project = ? AND day < ?", self._project, self._day())
        if await self._database.fetch(f"SELECT 1 {old[0]} LIMIT 1", *old[1:]):
            await self._database.execute(f"DELETE {old[0]}", *old[1:])


def _limits_of(account: str, settings: ChannelSettings) -> list[tuple[float, tuple[str, str]]]:
    if account == _EVERYONE:
        advice = "The token budget is channels.daily_tokens."
        return [
            (settings.daily_tokens * _ANONYMOUS_SHARE, ("Visitors get no answers", advice)),
            (settings.daily_tokens, ("The channels answer nobody", advice)),
        ]
    who = "One customer" if account.startswith("customer:") else "One visitors' address"
    advice = "Its token budget is channels.customer_daily_tokens."
    return [(settings.customer_tokens, (f"{who} gets no answers", advice))]
