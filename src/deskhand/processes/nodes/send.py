"""`send`: a message through a channel, to a customer or a manager's chat."""

from typing import Any

from deskhand import limits
from deskhand.agents.messages import checked_message, storable
from deskhand.errors import InvalidArguments
from deskhand.ids import checked_id
from deskhand.processes.frame import JournalEntry, Position
from deskhand.processes.nodes.arguments import an_id
from deskhand.processes.runtime import Notification
from deskhand.processes.templates import as_text
from deskhand.retries import retry_on_outage


async def run(at: Position) -> Any:
    return (await at.once(_act)).result


async def _act(entry: JournalEntry) -> Any:
    at, frame = entry.at, entry.at.frame
    given = entry.render_with_secrets(at.node.written)
    to = checked_id("addressee in 'to'", an_id(given["to"]))
    await frame.journal.note_addressee(to)
    notification = Notification(
        id=f"send:{at.stable_id()}",
        channel=given["channel"],
        to=to,
        text=checked_message("" if given["text"] is None else as_text(given["text"])),
        buttons=_buttons(given.get("buttons") or []),
        process=frame.process,
        run=frame.run,
        customers=await frame.journal.customers(),
        note_addressee=frame.journal.note_addressee,
    )
    return {"parts": await retry_on_outage(lambda: frame.runtime.send(notification))}


def _buttons(given: Any) -> tuple[str, ...]:
    most, longest = limits.BUTTONS_PER_MESSAGE, limits.BUTTON_CHARS
    if isinstance(given, list) and all(type(each) in (str, int, float) for each in given):
        labels = tuple(dict.fromkeys(" ".join(storable(str(each)).split()) for each in given))
        if len(labels) <= most and all(0 < len(label) <= longest for label in labels):
            return labels
    raise InvalidArguments(
        f"'buttons' is a list of up to {most} texts, each of 1 to {longest} characters, "
        f"not {as_text(given)!r:.80}."
    )
