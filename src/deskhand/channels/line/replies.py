"""What a conversation's `reply_context` holds for LINE: unspent reply tokens, or a block.

A reply costs nothing, while a push counts against the month's quota. A customer who writes three
lines gives three tokens, so all are kept for the answers to come.
"""

import contextlib
import json

from deskhand.conversations.conversation import Conversation
from deskhand.conversations.log import Log, NoConversation

BLOCKED = "blocked"
_TOKEN_SECONDS = 60
_MOST_TOKENS = 10


def _live_tokens(conversation: Conversation | None, now: float) -> dict[str, float]:
    """Return each token with the time at which it came, oldest first."""
    stored = conversation.reply_context if conversation else None
    tokens = json.loads(stored) if stored and stored != BLOCKED else {}
    return {token: at for token, at in tokens.items() if now - at < _TOKEN_SECONDS}


def with_token(conversation: Conversation | None, token: str | None, now: float) -> str:
    tokens = _live_tokens(conversation, now) | ({token: now} if token else {})
    return json.dumps(dict(list(tokens.items())[-_MOST_TOKENS:]))


def tokens_for(conversation: Conversation, written_at: float, now: float) -> list[str]:
    """A token that came later is not used, since a push of the message may have gone already."""
    return [token for token, at in _live_tokens(conversation, now).items() if at <= written_at]


async def spend(log: Log, conversation: str, token: str) -> None:
    async with log.lock(conversation) as writer:
        tokens = _live_tokens(writer.conversation, writer.now)
        if tokens.pop(token, None) is not None:
            writer.conversation.reply_context = json.dumps(tokens)


async def note_block(log: Log, user: str, customer: str, is_blocked: bool) -> None:
    """Note that a user has blocked the account, or has added it again."""
    condition = "customer = ? AND channel = 'line' AND address = ?"
    for conversation in await log.conversations(condition, customer, user):
        with contextlib.suppress(NoConversation):
            async with log.lock(conversation.id) as writer:
                if is_blocked or writer.conversation.reply_context == BLOCKED:
                    writer.conversation.reply_context = BLOCKED if is_blocked else None
