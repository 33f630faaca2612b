"""A conversation's way back to its agent."""

from deskhand import limits
from deskhand.conversations.writer import Writer


def give_back(writer: Writer) -> None:
    conversation = writer.conversation
    conversation.state = "agent"
    conversation.assignee = conversation.waiting_since = conversation.return_at = None


async def return_if_overdue(writer: Writer) -> None:
    """After `return_after` with no word from a person, the agent answers what was left waiting."""
    conversation = writer.conversation
    if conversation.return_at is None or conversation.return_at > writer.now:
        return
    give_back(writer)
    writer.note("system", None, "", event="returned")
    if not conversation.channel:
        return
    unanswered, room = [], limits.WAITING_CHARS
    for message in await writer.latest_messages(limits.WAITING_MESSAGES):
        if message.status == "answered" or (message.author == "person" and message.is_public):
            break
        if message.status == "held":
            # Earlier ones reach the model as history, which is cut to fit.
            if (room := room - len(message.text)) < 0:
                break
            unanswered.append(message)
    if await writer.change(unanswered, status="waiting"):
        conversation.turn.schedule()
