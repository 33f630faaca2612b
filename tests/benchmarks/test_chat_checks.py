"""The fault run finds a message that was not answered once and in order, and excuses no more."""

from random import Random

import pytest

from benchmarks.faults import shop
from benchmarks.faults.checks import violations
from benchmarks.faults.history import Chat, History, Sent
from deskhand.channels.parts import split

A, B = "<a a>", "<b b>"
KILL = (100, 105)


def found_in(received, logged=(A, B), channel="telegram", unknown="", sent="ab"):
    """A text without a time arrived long before the kill."""
    timed = [each if isinstance(each, tuple) else (0, each) for each in received]
    chat = Chat(channel, 1, [Sent(text, text not in unknown) for text in sent], timed, logged)
    return {kind for kind, _ in violations(History(10, chats=[chat], replica_faults=[KILL]))}


@pytest.mark.parametrize(
    ("received", "kind"),
    [
        ([A], "lost message"),
        ([A, "<b -"], "lost message"),
        ([A, A, B], "double answer"),
        ([A, f"{A} {B}"], "double answer"),
        ([(50, A), (101, A), (102, B)], "double answer"),
        ([(99, A), (101, A), (102, B), (103, B)], "double answer"),
        ([B, A], "misordered answer"),
        (["- a>", "<a -", B], "misordered answer"),
        ([A, B, "<c c>"], "stray answer"),
        ([A, "Sorry.", B], "stray answer"),
    ],
)
def test_a_violation_is_found(received, kind):
    assert found_in(received) == {kind}


@pytest.mark.parametrize(
    "received",
    [
        [f"{A}\n\n{B}"],
        ["<a -", f"- a> {B}"],
        [(99, A), (120, A), (121, B)],
        [(104, A), (104, B), (106, A)],
    ],
)
def test_what_could_be_true_is_no_violation(received):
    assert found_in(received) == set()


def test_a_kill_excuses_no_repeat_in_the_widget_or_in_the_log():
    assert found_in([(99, A), (101, A), (102, B)], channel="widget") == {"double answer"}
    assert found_in([(99, A), (101, A), (102, B)], logged=[A, A, B]) == {"double answer"}


def test_an_unacknowledged_message_is_answered_late_or_never_but_not_twice():
    assert found_in([B], [B], unknown="a") == found_in([B, A], [B, A], unknown="a") == set()
    assert found_in([A, B, A], unknown="a") == {"double answer"}


@pytest.mark.parametrize("seed", range(20))
def test_the_loss_of_any_part_of_an_echo_is_found(seed):
    random = Random(seed)
    sent = [f"{random.choice(['long', 'short'])}{n}" for n in range(random.randint(1, 20))]
    reply = shop.echo({"messages": [{"content": "\n\n".join(sent)}]}).step
    parts = split(reply, 4096)
    assert found_in(parts, [reply], sent=sent) == set()
    del parts[random.randrange(len(parts))]
    assert found_in(parts, [reply], sent=sent) == {"lost message"}
