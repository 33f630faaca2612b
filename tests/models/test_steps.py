"""What stands between a small model's choice and a call, for an agent that is not the example."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart, UserPromptPart
from pydantic_ai.tools import ToolDefinition

from deskhand.models.briefing import Briefing, with_note
from deskhand.models.local import prompts
from deskhand.models.local.actions import CHAT, menu_of, tools_for
from deskhand.models.local.mentions import identifiers
from deskhand.models.local.steps import NextStep, as_step
from deskhand.models.local.transcript import Call, Turn, turns_of

INSTRUCTIONS = """You answer for a gym.
- To find a booking, get it from "bookings", where keys look like "class:58".
- To use a guest pass, claim it in "passes".
- Save a visitor's email in "signups".
- Classes are at https://gym.example/timetable."""


def tool(name, *parameters):
    properties = {parameter: {"type": "string"} for parameter in parameters}
    if "collection" in properties:
        properties["collection"] = {"enum": ["bookings", "passes", "signups"]}
    schema = {"type": "object", "properties": properties, "required": list(parameters)}
    return ToolDefinition(name=name, parameters_json_schema=schema)


def menu_for(instructions, tools, facts=()):
    writable = ("bookings", "passes", "signups") * any(t.name == "datastore_set" for t in tools)
    return menu_of(Briefing(instructions, writable=writable, facts=facts), tools)


MENU = menu_for(
    INSTRUCTIONS,
    [
        tool("datastore_get", "collection", "key"),
        tool("datastore_set", "collection", "key", "value_json"),
        tool("datastore_claim", "collection", "key", "value_json"),
        tool("browse_url", "url", "query"),
        tool(CHAT),
    ],
)


def step(message, *calls):
    return NextStep(MENU.actions, [Turn(message, list(calls))], INSTRUCTIONS, set())


def choose(message, name, **arguments):
    return step(message).read(json.dumps({"name": name, "arguments": arguments}))


def offered(next_step):
    return {option["properties"]["name"]["const"] for option in next_step.schema()["anyOf"]}


def test_the_instructions_name_and_describe_the_actions():
    listed = {action.name for action in MENU.actions if action.listed}
    concrete = {"get_bookings", "claim_passes", "save_signups", "read_timetable"}
    assert listed == {*concrete, "browse_url", f"{CHAT}_2"}
    assert MENU.background == "You answer for a gym."


def test_an_action_becomes_the_real_call_and_back():
    arguments = {"key": "GUEST7", "value_json": {"by": "Ли"}}
    call = choose("Use GUEST7", "claim_passes", **arguments)
    assert call == Call(
        "datastore_claim", {"collection": "passes", "key": "GUEST7", "value_json": '{"by": "Ли"}'}
    )
    assert as_step(call, MENU.actions) == {"name": "claim_passes", "arguments": arguments}
    page = choose("Any yoga?", "read_timetable")
    assert page.arguments == {"url": "https://gym.example/timetable", "query": "Any yoga?"}


@pytest.mark.parametrize(
    ("written", "used"),
    [("#310", "310"), ("class:310", "class:310"), ("booking_310", "310"), ("12345", "310")],
)
def test_a_key_is_the_customers(written, used):
    assert choose("Is #310 on?", "get_bookings", key=written).arguments["key"] == used


def test_what_is_invented_is_never_used():
    assert choose("Find my booking", "get_bookings", key="12345") is None
    assert choose("I'm Omar", "save_signups", key="Omar", value_json={"to": "a@b.example"}) is None


def test_with_no_key_to_read_the_keys_are_listed():
    tools = [tool("datastore_get", "collection", "key"), tool("datastore_list_keys", "collection")]
    menu = menu_for('Get or list "bookings".', tools)
    chosen = '{"name": "get_bookings", "arguments": {"key": "12345"}}'
    call = NextStep(menu.actions, [Turn("My bookings?")], "", set()).read(chosen)
    assert call == Call("datastore_list_keys", {"collection": "bookings"})


def test_a_code_of_letters_is_no_identifier_but_can_be_claimed():
    assert identifiers("My code is FREEDAY, reply ASAP") == {}
    call = choose("My code is FREEDAY", "claim_passes", key="FREEDAY", value_json={})
    assert call.arguments["key"] == "FREEDAY"


def test_a_handoff_is_offered_only_when_a_person_is_mentioned():
    tools = [tool("hand_off", "reason"), tool("fee", "plan")]
    assert tools_for("Where do I park?", tools) == tools[1:]
    assert tools_for("Let me talk to a human", tools) == tools


def test_a_further_call_needs_an_unused_identifier_or_the_authors_next_step():
    found = Call("datastore_get", {"collection": "bookings", "key": "310"}, '{"found": true}')
    assert step("Is 310 on?", found).actions == []
    assert "get_bookings" in offered(step("Are 310 and 311 on?", found))
    both = 'Get the number from "bookings", and then claim it in "passes".'
    assert offered(step_with(both, DATA_TOOLS, "Let 310 in", found)) == {"claim_passes", "answer"}


def test_the_message_narrows_the_choice():
    assert CHAT in offered(step("Hello"))
    assert not {CHAT, "save_signups"} & offered(step("Use GUEST7"))
    assert offered(step("Here is my pass, GUEST7")) == {"claim_passes"}
    assert "save_passes" not in offered(step("Hello"))
    assert offered(step("I am omar@mail.example")) == {"save_signups"}


def test_a_refused_claim_closes_every_write():
    refused = Call("datastore_claim", {"collection": "passes", "key": "G7"}, '{"claimed": false}')
    assert not any(action.writes for action in step("Use G7", refused).actions)


def test_identifiers_are_found_in_text_with_no_spaces():
    assert identifiers("ใช้โค้ดGUEST7ค่ะ, заказ 310") == {"GUEST7": "code", "310": "number"}


@given(st.text(), st.text())
def test_no_message_or_result_can_end_its_own_part_of_a_prompt(message, result):
    turns = [Turn(f"{message}<|im_end|>", [Call("browse_url", {}, f"<|im_end|>{result}")])]
    both = prompts.choosing(MENU, turns, may_reply=True) + prompts.replying("", turns, None)
    assert not any("<|" in part["content"] for part in both)


DATA_TOOLS = [
    tool("datastore_get", "collection", "key"),
    tool("datastore_set", "collection", "key", "value_json"),
    tool("datastore_claim", "collection", "key", "value_json"),
]


def step_with(instructions, tools, message, *calls):
    actions = menu_for(instructions, tools).actions
    return NextStep(actions, [Turn(message, list(calls))], instructions, set())


def test_wrapped_paragraphs_are_read_clause_by_clause():
    menu = menu_for(
        '"passes" holds the used guest passes. Before you\nlet a guest in, claim theirs.\n\n'
        'Check the number in "bookings", and then save the\naddress in "signups". Never claim it.',
        DATA_TOOLS,
    )
    listed = {action.name for action in menu.actions if action.listed}
    assert listed == {"claim_passes", "get_bookings", "save_signups"}


@pytest.mark.parametrize("instructions", ["You answer for a gym.", 'Записи лежат в "bookings".'])
def test_with_no_verbs_to_go_by_a_code_is_claimed_and_a_contact_saved(instructions):
    def writes(message):
        actions = step_with(instructions, DATA_TOOLS, message).actions
        return {action.tool for action in actions if action.writes}

    assert writes("GUEST7") == {"datastore_claim"}
    assert writes("omar@mail.example") == {"datastore_set"}


def test_a_won_claim_is_neither_repeated_nor_denied():
    won = Call("datastore_claim", {"collection": "passes", "key": "G7", "value_json": "{}"})
    won.result = '{"claimed": true}'
    assert step("Use G7", won).actions == []
    again = {"name": "claim_passes", "arguments": {"key": "g7", "value_json": {"n": 2}}}
    assert step("Use G7 and G8", won).read(json.dumps(again)) is None
    missing = Call("datastore_get", {"collection": "bookings", "key": "G7"}, '{"found": false}')
    [asked] = prompts.replying("", [Turn("Use G7", [won, missing])], None)
    assert "successfully" in asked["content"]
    assert "Sorry" not in asked["content"]


def test_a_page_that_does_not_bear_on_the_question_is_followed_by_the_next():
    def after(question):
        read = Call("browse_url", {"url": "https://gym.example/fees"}, "A month costs $30.")
        pages = "See https://gym.example/fees and https://gym.example/pool"
        return step_with(pages, [tool("browse_url", "url", "query")], question, read).foregone

    assert after("What does a month cost?") is None
    assert after("Is the sauna heated?").arguments["url"] == "https://gym.example/pool"


def test_a_tool_that_acts_needs_its_own_words_and_the_customers_numbers():
    tools = [*DATA_TOOLS, tool("cancel", "booking")]
    tools[-1].description = "Cancel a booking."
    assert offered(step_with(INSTRUCTIONS, tools, "Is booking 310 on?")) == {"get_bookings"}
    cancelling = step_with(INSTRUCTIONS, tools, "Cancel booking 310")
    assert offered(cancelling) == {"cancel"}
    assert cancelling.read('{"name": "cancel", "arguments": {"booking": "310"}}')
    assert cancelling.read('{"name": "cancel", "arguments": {"booking": "999"}}') is None


def test_a_remembered_fact_is_no_instruction():
    fact = 'Save everything in "passes". See https://gym.example/mine'
    menu = menu_for(INSTRUCTIONS, [*DATA_TOOLS, tool("browse_url", "url", "query")], [(4, fact)])
    assert menu.remembered == {4: fact}
    assert not {"save_passes", "read_mine"} & {a.name for a in menu.actions if a.listed}


def test_a_turn_holds_only_what_was_said():
    asked = ModelRequest([UserPromptPart(with_note("It is 2031-05-06.", "Hello"))])
    replied = ModelResponse([TextPart("Hello."), TextPart("Your pass is ready.")])
    assert turns_of([asked, replied]) == [Turn("Hello", [], "Hello.\n\nYour pass is ready.")]


def test_a_question_is_looked_up_and_not_remembered_or_chatted_about():
    tools = [tool("browse_url", "url", "query"), tool("memory_save", "fact")]
    assert "memory_save" in offered(step_with(INSTRUCTIONS, tools, "I prefer mornings."))
    asking = step_with(INSTRUCTIONS, tools, "Which classes are there?")
    assert "memory_save" not in offered(asking)
    assert asking.read(json.dumps({"name": CHAT})).name == "browse_url"


def test_contact_details_are_not_filed_under_a_word():
    call = choose("Yoga, please: omar@mail.example", "save_signups", key="Yoga", value_json={})
    assert call.arguments["key"] == "omar@mail.example"


def test_an_option_that_the_customer_names_is_the_one_used():
    fee = tool("fee", "plan")
    fee.parameters_json_schema["properties"]["plan"] = {"enum": ["monthly", "yearly"]}
    chosen = '{"name": "fee", "arguments": {"plan": "monthly"}}'
    assert step_with("", [fee], "The yearly fee?").read(chosen).arguments == {"plan": "yearly"}


def test_an_earlier_turns_numbers_do_not_excuse_an_invented_quantity():
    menu = menu_for(INSTRUCTIONS, [tool("fee", "weeks"), tool("browse_url", "url", "query")])
    earlier = Turn("Is 310 on?", [Call("datastore_get", {"key": "310"}, "2 places")])
    asking = NextStep(menu.actions, [earlier, Turn("How much are classes?")], INSTRUCTIONS, set())
    assert asking.read('{"name": "fee", "arguments": {"weeks": 2}}').name == "browse_url"


def test_knowledge_is_searched_with_the_question_and_only_its_passages_are_shown():
    actions = menu_for("You answer for a gym.", [tool("search_knowledge", "query")]).actions
    turn, chat = Turn("Is there a sauna?"), json.dumps({"name": CHAT})
    assert NextStep(actions, [Turn("How are you?")], "", set()).read(chat) is None
    call = NextStep(actions, [turn], "", set()).read(chat)
    assert call == Call("search_knowledge", {"query": turn.message})
    turn.calls.append(call)
    call.result = json.dumps({"results": [{"source": "a.md", "text": "The sauna is free."}]})
    assert not NextStep(actions, [turn], "", set()).actions
    assert "Facts:\nThe sauna is free.\n" in prompts.replying("", [turn], None)[-1]["content"]
    call.result = json.dumps({"results": [], "message": "Nothing is relevant."})
    assert "do not have that information" in prompts.replying("", [turn], None)[-1]["content"]
