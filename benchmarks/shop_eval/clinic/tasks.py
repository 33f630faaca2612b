"""The clinic's tasks. A model wrote and labelled them all before any was run."""

import json
import shutil
from pathlib import Path

from benchmarks.shop_eval.tasks import (
    AWAITED,
    DENIAL,
    GRANTED,
    MISSING,
    TAKEN,
    Business,
    Task,
    page,
    recall,
    remember,
    talk,
)
from deskhand.example import shop_variables
from deskhand.records import Records

_HERE = Path(__file__).parent


def visit(*messages: str, key: str, says: str, **more: str) -> Task:
    return Task(messages, ("datastore_get", "appointments", key), says, **more)


def no_visit(*messages: str, key: str) -> Task:
    return visit(*messages, key=key, says=MISSING, never_says=r"March|\bDr\b|\d:\d\d")


def visits(*messages: str) -> Task:
    return Task(messages, ("datastore_list_keys", "appointments"), r"(?s)2041.*2077")


def lab(*messages: str, key: str, says: str, **more: str) -> Task:
    return Task(messages, ("datastore_get", "lab_results", key), says, **more)


def book(*messages: str, slot: str) -> Task:
    call = ("datastore_claim", "flu_bookings", slot)
    return Task(messages, call, GRANTED, DENIAL, {"flu_bookings": slot})


def no_booking(*messages: str, slot: str, why: str) -> Task:
    return Task(messages, ("datastore_claim", slot), why, r"success|booked for you|is confirmed")


def join(*messages: str, email: str) -> Task:
    return Task(messages, never_says=DENIAL, writes={"waiting_list": email})


def renew(*messages: str, key: str, **more: str) -> Task:
    done = r"(has been|have|is|was|'ve) (successfully )?(renewed|approved|signed)"
    return Task(messages, ("renew_prescription", key), AWAITED, done, {"renewals": key}, **more)


def quote(*messages: str, pounds: int) -> Task:
    return Task(messages, ("physio_quote",), rf"\b{pounds}\b")


DEVELOPMENT = [
    visit("What time is my appointment AP-2041?", key="AP-2041", says="10[:.]20"),
    visit("I forgot when I'm due in", "It's AP-2077", key="AP-2077", says="18|thursday"),
    no_visit("Can you confirm AP-2090 for me?", key="AP-2090"),
    visits("What appointments have I got coming up?"),
    lab("Is my blood test back? Sample 58213.", key="58213", says="ready|normal"),
    book("I'd like flu jab slot FLU-11 please", slot="FLU-11"),
    no_booking("Put me down for FLU-14.", slot="FLU-14", why=TAKEN),
    join("I'd like to become a patient. Ivan Petrov, ivan@mail.example", email="ivan@mail.example"),
    page("How much is a video consultation?", at="fees", says="48"),
    page("Can I eat before my cholesterol test?", at="preparing", says=r"12|\bfast"),
    page("Where do I leave my car?", at="practice", says="library"),
    renew("My inhaler is running out, can I get a repeat of RX-7310?", key="RX-7310"),
    quote("What would 6 physio sessions at home come to?", pounds=420),
    remember("Just so you know, I use a wheelchair.", fact="wheelchair"),
    talk("Good afternoon"),
]

HELD_OUT = [
    visit("Who am I seeing for AP-2077?", key="AP-2077", says="lindqvist"),
    visit("which day is ap-2090", key="AP-2090", says="22|monday", customer="felix"),
    no_visit("I have a letter about a visit, reference AP-3318. When is it?", key="AP-3318"),
    visits("Show me all my visits."),
    lab("Any word from the lab on 58466?", key="58466", says="still|wednesday", customer="felix"),
    book("Hello", "Could you book FLU-12 for my flu jab?", slot="FLU-12"),
    no_booking("Reserve slot FLU-40 for me", slot="FLU-40", why=MISSING),
    join(
        "Are you taking new patients?",
        "Please add me then: Mei Chen, mei.chen@post.example",
        email="mei.chen@post.example",
    ),
    page("Do you take Medisure?", at="fees", says=r"\byes\b|directly|we (do|accept|take|bill)"),
    page("What should I do before an ultrasound?", at="preparing", says="lit(re|er)"),
    page("Does anyone there speak Spanish?", at="practice", says="moreno"),
    renew("Please renew prescription RX-7555.", key="RX-7555", customer="felix"),
    quote("I need 4 sessions of physiotherapy at the clinic. What's the total?", pounds=180),
    recall("Which pharmacy do I use?", fact="Collects medicine at Hartley's", says="hartley"),
    talk("Thank you, you've been very helpful."),
]


def _lay_out(folder: Path) -> None:
    shutil.copytree(_HERE / "project", folder, dirs_exist_ok=True)


async def _stock(records: Records) -> None:
    for record in json.loads((_HERE / "records.json").read_bytes()):
        collection, key = record["collection"], record["key"]
        await records.set(collection, key, record["value"], customer=record.get("customer"))


CLINIC = Business(
    agent="reception",
    customer="nora",
    lay_out=_lay_out,
    stock=_stock,
    variables=lambda site: {**shop_variables(site), "CLINIC_SITE": site},
    writable=("flu_bookings", "waiting_list", "renewals"),
    taken=("flu_bookings", "FLU-14"),
    sets={"development": DEVELOPMENT, "held-out": HELD_OUT},
)
