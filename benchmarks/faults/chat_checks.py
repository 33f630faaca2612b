"""Finds messages that were not answered exactly once and in order.

The model's echo of a message is a mark that opens, a filling, and a mark that closes. Every part
of a long reply has one of the marks, so the marks that a customer got tell the whole story.
"""

import re
from collections import Counter

KINDS = ("lost message", "double answer", "misordered answer", "stray answer")

_MARK = re.compile(r"<\w+|\w+>")
_SLACK_SECONDS = 3


def violations(history):
    """Yield pairs of a kind and its evidence."""
    for chat in history.chats:
        received = without_excused_repeats(chat, history.replica_faults)
        for view, texts in {"got": received, "has in the log": chat.logged}.items():
            for kind, what in _in_replies(chat.sent, texts):
                yield kind, f"{chat.channel} user {chat.user} {view} {what}"


def without_excused_repeats(chat, faults):
    """Return the texts received. A replica's fault may repeat the one part that was on its way."""
    unused = list(faults) if chat.channel == "telegram" else []
    last_at, texts = {}, []
    for at, text in chat.received:
        excuses = [
            (began, ended)
            for began, ended in unused
            if text in last_at and began - _SLACK_SECONDS <= last_at[text] <= ended + _SLACK_SECONDS
        ]
        if excuses:
            unused.remove(excuses[0])
        else:
            texts.append(text)
        last_at[text] = at
    return texts


def _in_replies(sent, texts):
    marks = Counter(mark for text in texts for mark in _MARK.findall(text))
    expected = {mark: each for each in sent for mark in (f"<{each.text}", f"{each.text}>")}
    for text in texts:
        if not (its := set(_MARK.findall(text))) or its - expected.keys():
            yield "stray answer", f"{text:.80}"
    for each in sent:
        counts = marks[f"<{each.text}"], marks[f"{each.text}>"]
        if max(counts) > 1:
            yield "double answer", f"{max(counts)} answers to {each.text}"
        if min(counts) == 0 and (each.acknowledged or any(counts)):
            yield "lost message", f"no whole answer to {each.text}"
    # A message that was never acknowledged may have arrived at any later time.
    in_order = [mark for mark, each in expected.items() if each.acknowledged and marks[mark]]
    as_got = [mark for mark in marks if mark in in_order]
    for got, due in zip(as_got, in_order, strict=True):
        if got != due:
            yield "misordered answer", f"{got} before {due}"
            break
