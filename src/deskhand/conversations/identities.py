"""Makes a conversation a customer's, on the word of a process."""

import math

from deskhand.conversations.conversation import Conversation
from deskhand.conversations.log import Log
from deskhand.errors import AlreadyIdentified
from deskhand.processes.conversation_runs import ConversationRuns
from deskhand.processes.runtime import Identification
from deskhand.records import erasures


async def identify(log: Log, channel_prefixes: tuple[str, ...], request: Identification) -> None:
    """Ids with one of the `channel_prefixes` are a channel's own, and say nothing of who it is."""
    customer, event_id = request.customer, f"identify:{request.key}"
    async with log.lock(request.conversation) as writer:
        conversation = writer.conversation
        began, run = request.run.created_at, request.run.id
        await erasures.check(
            writer.transaction, writer.project, began, customer, *conversation.customers
        )
        is_refused = _named(conversation, channel_prefixes) not in (None, customer)
        is_new = not await writer.find(event_id)
        if is_new and is_refused:
            writer.mention(run, [customer])
            refusal = {"id": event_id, "event": "not_identified", "source": run}
            writer.note("system", request.by, customer, **refusal)
        elif is_new:
            writer.note("system", request.by, customer, id=event_id, event="identified")
            if customer != conversation.customer:
                conversation.identified = customer
                lasts = request.seconds
                conversation.identified_until = None if math.isinf(lasts) else writer.now + lasts
            await ConversationRuns(writer.transaction, writer.project).set_customer(run, customer)
    if is_refused:
        raise AlreadyIdentified(
            "This conversation is another customer's already, and cannot change hands. "
            "Go on with that customer."
        )


def _named(conversation: Conversation, channel_prefixes: tuple[str, ...]) -> str | None:
    """An identification that has ended counts too, since the log holds that customer's data."""
    given = conversation.customer
    is_anonymous = conversation.channel and given and given.startswith(channel_prefixes)
    return conversation.identified or (None if is_anonymous else given)
