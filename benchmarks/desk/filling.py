"""Writes a year of conversations straight into a SQLite file, as the log would have."""

import sqlite3
import time
from collections import defaultdict
from contextlib import closing
from random import Random

from benchmarks.desk.talk import REASONS, indexed, speeches
from deskhand.db.migrations import engine_for
from deskhand.db.migrations.summaries import fill_figures
from deskhand.text.signatures import PARTS

MESSAGES_EACH = 10
OWNER = "owner"
# The oldest conversation has these, so a search for them cannot stop early.
RARE_WORD, RARE_THAI, RARE_NAME = "quetzalcoatl", "กระเช้าปีใหม่", "Аграфена Щукина"
LONGEST = "telegram:1"

_YEAR = 364 * 86400
_CHANNELS = {"widget": 35, "telegram": 30, "line": 20, "whatsapp": 10, None: 5}
_WAITING, _TAKEN = 40, 60
_COLUMNS = {
    "conversations": "id agent customer created_at updated_at changed_at turns seen_urls channel"
    " name state failed messages last_number assignee handoff_reason waiting_since unread",
    "messages": "conversation number id author author_name at status turn parts_sent text event",
    "turns": "conversation number finished_at input_tokens output_tokens error trace agent"
    " first_message reply_message model cost",
    "message_words": "conversation page words",
    "word_signatures": "conversation page " + " ".join(f"part{n}" for n in range(PARTS)),
}


class _Chat:
    """This makes the rows of one conversation."""

    def __init__(self, rows, random, speech, id, at):
        self.rows, self.random, self.speech, self.id = rows, random, speech, id
        self.name, self.began, self.at = random.choice(speech.names), at, at
        self.messages = self.turns = self.number = 0
        self.failed, self.reason, self.pages = False, None, defaultdict(list)

    def say(self, author, sentences, after, status="sent", turn=None, event=None):
        self.at += after
        self.number, self.messages = max(self.number + 1, int(self.at * 1000)), self.messages + 1
        by = {"customer": self.id, "agent": "clerk"}.get(author, OWNER)
        id, text = f"{self.random.getrandbits(128):032x}", " ".join(sentences)
        row = (self.id, self.number, id, author, by, self.at, status, turn, 0, text, event)
        self.rows["messages"].append(row)
        self.pages[self.messages // 20] += sentences

    def turn(self, after, asked=None):
        random, self.turns = self.random, self.turns + 1
        asked = asked or random.choice(self.speech.asked)
        self.say("customer", [asked], after, "answered", self.turns)
        first, told = self.number, random.choices(self.speech.told, k=random.randint(1, 3))
        self.say("agent", told, 3, turn=self.turns)
        error = "model_unavailable" if random.random() < 0.005 else None
        self.failed |= bool(error)
        used = random.randint(900, 4000), random.randint(20, 200)
        cost = None if random.random() < 0.03 else used[0] * 4e-7 + used[1] * 2e-6
        self.rows["turns"].append(
            (self.id, self.turns, self.at, *used, error, "", "clerk", first, self.number, "m", cost)
        )

    def hand_off(self, state):
        """Add a handoff, and go on until the conversation is in this state."""
        random, is_usual = self.random, self.random.random() < 0.7
        self.reason = random.choice(REASONS if is_usual else self.speech.asked)
        self.say("system", [self.reason], 1, "internal", event="handed_off")
        if state != "waiting":
            self.say(
                "system", [], min(random.lognormvariate(5, 1), 3000), "internal", None, "taken"
            )
            self.say("person", [random.choice(self.speech.told)], 20)
        if state == "agent":
            self.say("system", [], 60, "internal", event="released")

    def finish(self, channel, state):
        self.pages[0].append(self.name)
        for page, sentences in self.pages.items():
            words, bits = "", 0
            found = [*map(indexed, sentences), *([indexed.__wrapped__(self.id)] * (page == 0))]
            for its_words, its_bits in found:
                words, bits = words + its_words, bits | its_bits
            self.rows["message_words"].append((self.id, page, words))
            parts = (bits >> 64 * n & 2**64 - 1 for n in range(PARTS))
            self.rows["word_signatures"].append((self.id, page, *parts))
        waits = state == "waiting"
        self.rows["conversations"].append(
            (
                *(self.id, "clerk", self.id, self.began, self.at, self.at, self.turns, "", channel),
                *(self.name, state, self.failed, self.messages, self.number),
                *(OWNER if state == "person" else None, self.reason),
                *(self.at if waits else None, int(waits)),
            )
        )


def _add_conversation(rows, random, speech, n, count, messages, now):
    [channel] = ["telegram"] if n == 1 else random.choices([*_CHANNELS], [*_CHANNELS.values()])
    end = now - 3600
    chat = _Chat(rows, random, speech, f"{channel or 'api'}:{n}", end - _YEAR * (1 - n / count))
    left = count - n
    state = "waiting" if left <= _WAITING else "person" if left <= _WAITING + _TAKEN else "agent"
    if n == 0:
        chat.name = RARE_NAME
        chat.turn(0, f"Do you sell {RARE_WORD}? มี{RARE_THAI}ไหมคะ")
    handed_off = state != "agent" or random.random() < 0.15
    for _ in range(max(1, (messages - 4 * handed_off) // 2)):
        # In a messenger, a customer comes back days later to the same conversation.
        returns = chat.turns and channel not in ("widget", None) and random.random() < 0.2
        pause = random.expovariate(1 / (86400 * 7 if returns else 40))
        chat.turn(min(pause, max(end - chat.at, 0) / max(2, messages / 8)))
    if handed_off:
        chat.hand_off(state)
    chat.finish(channel, state)
    return chat.messages


def fill(path, count):
    """Add `count` conversations with ten times as many messages to the file's one project."""
    random, now, written = Random(1), time.time(), 0
    languages, rows = speeches(random), defaultdict(list)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA cache_size = -1000000")
        [(project,)] = database.execute("SELECT id FROM projects")
        for n in range(count):
            behind = MESSAGES_EACH * n - written
            usual = round(random.expovariate(1 / MESSAGES_EACH) + max(-3, min(behind / 10, 3)))
            # One has gone on all year, and the last one makes up the total.
            messages = {1: count // 50, count - 1: behind + MESSAGES_EACH + 4}.get(n, usual)
            speech = random.choice(languages)
            written += _add_conversation(rows, random, speech, n, count, messages, now)
            if n % 5000 == 0 or n == count - 1:
                for table, names in _COLUMNS.items():
                    columns = names.split()
                    into = f"{table} (project, {', '.join(columns)})"
                    sql = f"INSERT INTO {into} VALUES ({project}{', ?' * len(columns)})"
                    database.executemany(sql, rows.pop(table, []))
    with engine_for(f"sqlite:///{path}").begin() as connection:
        connection.exec_driver_sql("PRAGMA cache_size = -1000000")
        fill_figures(connection)
