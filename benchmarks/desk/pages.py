"""What is timed: each page's address, and a text that it must show."""

import re
from html import unescape

from benchmarks.desk.filling import LONGEST, RARE_NAME, RARE_THAI, RARE_WORD
from deskhand.server.console.addresses import address

_FOUND, _NONE = 'class="covers"', "No conversation matches"
_SEARCHES = {
    "a common word": ("order", _FOUND),
    "a rare word": (RARE_WORD, RARE_NAME),
    "no match": ("zeppelin", _NONE),
    "two words": ("refund courier", _FOUND),
    "two common words that never meet": ("warehouse заказ", _NONE),
    "a common Thai fragment": ("จัดส่ง", _FOUND),
    "a rare Thai fragment": (RARE_THAI[3:9], RARE_NAME),
    "two Thai letters with no match": ("ฮฮ", _NONE),
    "a name": (RARE_NAME, RARE_NAME),
}


def _inbox(owner):
    timed = {
        f"Inbox: {tab}": (address("inbox", tab=tab), 'data-key="item ')
        for tab in ("waiting", "mine", "all", "unread")
    }
    place = {"tab": "all", "id": LONGEST}
    updates = address("inbox", "updates", **place)
    versions = {name: part["version"] for name, part in owner.get(updates).json()["parts"].items()}
    unchanged = address("inbox", "updates", **place, **versions)
    return timed | {
        "Inbox: the longest thread": (address("inbox", **place), "data-since"),
        "Inbox: an update, with all changed": (updates, "data-since"),
        "Inbox: an update, with nothing changed": (unchanged, '"parts":{}'),
        "Inbox: a search for a rare word": (address("inbox", q=RARE_WORD), RARE_NAME),
    }


def pages(owner):
    timed = _inbox(owner) | {"Conversations": (address("conversations"), _FOUND)}
    for name, (words, expected) in _SEARCHES.items():
        timed[f"Search: {name}"] = address("conversations", q=words), expected
    for days in (7, 30, 365):
        timed[f"Overview: {days} days"] = address("overview", days=days), "<rect"
    year = owner.get(address("overview", days=365)).text
    links = [unescape(link) for link in re.findall(r'href="([^"]*figure=[^"]*)"', year)]
    for figure in ("no_person", "failed", "slow", "other_reasons"):
        link = next(link for link in links if f"figure={figure}&" in link)
        timed[f"A year's conversations behind `{figure}`"] = link, _FOUND
    oldest = [link for link in links if "channel=widget" in link][-1]
    timed["The widget's conversations of a day long ago"] = oldest, _FOUND
    return timed
