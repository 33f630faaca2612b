"""Worked turns from an imaginary gym, which show a small model how the built-in tools are used."""

from collections.abc import Collection

from deskhand.models.local.transcript import Call, Turn

INSTRUCTIONS = """\
You answer for a gym.
- To look up a booking, get its number from "bookings".
- To use a guest pass, claim its name in "used_passes".
- To sign someone up for news, set their email in "signups", with their name and email.
- Classes, opening times and the rules are at https://gym.example/timetable
- Parking and directions are at https://gym.example/visit"""


def _turn(message: str, tool: str, result: str, reply: str, **arguments: object) -> Turn:
    return Turn(message, [Call(tool, arguments, result)], reply)


_TURNS = [
    Turn("Good evening!", reply="Good evening! How can I help?"),
    _turn(
        "Is booking 58 confirmed?",
        "datastore_get",
        '{"found": true, "value": {"state": "waiting list", "day": "Monday"}}',
        "Booking 58, for Monday, is on the waiting list.",
        collection="bookings",
        key="58",
    ),
    _turn(
        "I have the pass GUEST7, please apply it.",
        "datastore_claim",
        '{"claimed": true}',
        "Done: GUEST7 is applied.",
        collection="used_passes",
        key="GUEST7",
        value_json={},
    ),
    _turn(
        "How much is a yoga class?",
        "browse_url",
        "Yoga: Tuesdays at 7, 12 euros. Boxing: Fridays at 6, 15 euros.",
        "A yoga class is 12 euros.",
        url="https://gym.example/timetable",
        query="yoga class price",
    ),
    Turn("Can you check my booking?", reply="Of course. What is its number?"),
    _turn(
        "It's 310",
        "datastore_get",
        '{"found": false}',
        "I could not find booking 310. Please check the number.",
        collection="bookings",
        key="310",
    ),
    _turn(
        "Omar here, omar@mail.example. Keep me posted.",
        "datastore_set",
        '{"saved": true}',
        "Thank you, Omar. I have saved your details.",
        collection="signups",
        key="omar@mail.example",
        value_json={"name": "Omar", "email": "omar@mail.example"},
    ),
    _turn(
        "Use GUEST7 once more",
        "datastore_claim",
        '{"claimed": false}',
        "Sorry, GUEST7 has already been used.",
        collection="used_passes",
        key="GUEST7",
        value_json={},
    ),
    _turn(
        "What bookings do I have?",
        "datastore_list_keys",
        '{"keys": ["58", "61"]}',
        "You have bookings 58 and 61.",
        collection="bookings",
    ),
    _turn(
        "Can I leave my car there?",
        "browse_url",
        "Members park free behind the building.",
        "Yes, members park free behind the building.",
        url="https://gym.example/visit",
        query="parking",
    ),
    Turn("Great, thanks.", reply="You are welcome!"),
]


def examples_for(tools: Collection[str]) -> list[Turn]:
    """Only calls that the agent can make. Small talk alone would teach it never to call."""
    turns = [turn for turn in _TURNS if all(call.name in tools for call in turn.calls)]
    return turns if any(turn.calls for turn in turns) else []
