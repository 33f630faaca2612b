import asyncio
import socket

import pytest

from deskhand.config.functions import parse_function
from deskhand.functions import FunctionRunner
from tests.support.projects import refused


@pytest.fixture
async def runner():
    runner = FunctionRunner()
    yield runner
    await runner.close()


def function(*lines, signature="", head="import datetime, decimal, os, time"):
    body = "".join(f"    {line}\n" for line in lines)
    return parse_function("functions/f.py", f"{head}\ndef f({signature}):\n{body}")


@pytest.mark.parametrize(
    ("signature", "sent", "got"),
    [
        ("a: int", "3", "3"),
        ("a: int", 3.0, "3"),
        ("a: float", 3, "3.0"),
        ("a: str", 1001.0, "'1001'"),
        ("a: bool", "false", "False"),
        ("a: int | str", "007", "'007'"),
        ("a: str | None = 'x'", None, "None"),
        ("a: int = 5", None, "5"),
        ("a: list[int]", "[1, 2]", "[1, 2]"),
        ("a: Literal['usual', 'express']", "Express", "'express'"),
        ("a: Literal[1, 2]", "2", "2"),
        ("a: Decimal", 0.1, "Decimal('0.1')"),
        ("a: date", "2030-01-31", "datetime.date(2030, 1, 31)"),
        ("a: set[int]", [1, 1], "{1}"),
        ("a", {"чай": [10**30]}, repr({"чай": [10**30]})),
        ("a: str", "'); 1/0 #", repr("'); 1/0 #")),
    ],
)
async def test_arguments_arrive_as_their_annotations_say(runner, signature, sent, got):
    assert await runner.call(function("return repr(a)", signature=signature), {"a": sent}) == got


@pytest.mark.parametrize(
    ("sent", "said"),
    [
        ({}, "a: missing. Call f again with: a, b"),
        ({"a": 1, "c": 2}, "c: not an argument"),
        ({"a": 1.5}, "a: Input should be a valid integer"),
        ({"a": True}, "not true or false"),
        ({"a": None}, "a: Input should be a valid integer"),
        ({"a": 1, "b": [1, "x"]}, r"b\[1\]"),
        ({"a": 1, "b": ["nan"]}, "finite"),
        ({"a": "\ud800"}, "not JSON"),
        ({"a": "1" * 5_000_000}, "over 4 MB"),
    ],
)
async def test_arguments_with_no_plain_meaning_are_refused(runner, sent, said):
    with refused("invalid_arguments", said):
        await runner.call(function("return 1", signature="a: int, b: list[float] = []"), sent)


async def test_a_result_becomes_json(runner):
    made = function(
        "return {1: (decimal.Decimal('4.90'), datetime.date(2030, 1, 31), None)}",
    )
    assert await runner.call(made, {}) == {"1": ["4.90", "2030-01-31", None]}


@pytest.mark.parametrize(
    ("lines", "code", "said"),
    [
        (["while True: pass"], "timeout", "time limit of 0.5s"),
        (["while True: print('x' * 1000)"], "timeout", "TIME_LIMIT"),
        (["time.sleep(1000)"], "timeout", r"functions/f.py:4"),
        (["x = []", "while True: x.append('a' * 10**6)"], "function_failed", "limit of 16MB"),
        (["return 'a' * 10**10"], "function_failed", "MEMORY_LIMIT"),
        (["return f()"], "function_failed", "RecursionError"),
        (["return open('deskhand.yaml').read()"], "function_failed", "f.py:4.*no records, files"),
        (["return os.getenv('HOME')"], "function_failed", "no records, files"),
        (["import sqlite3"], "function_failed", "standard library"),
        (["import deskhand"], "function_failed", "standard library"),
        (["x = 1", "raise ValueError('No such city')"], "function_failed", "py:5: .*No such city"),
        (["yield 1"], "function_failed", "f.py:4.*yield"),
        (["return {1}"], "function_failed", "not JSON: it holds a set"),
        (["return float('nan')"], "function_failed", "not JSON"),
        (["x = []", "x.append(x)", "return x"], "function_failed", "not JSON"),
        (["return 'я' * 200_000"], "function_failed", "over 256 KiB"),
        (["x = [1]", "for _ in range(60): x = [x, x]", "return x"], "function_failed", "over 256"),
    ],
)
async def test_a_bad_function_fails_clearly_and_the_next_works(runner, capfd, lines, code, said):
    seconds = 0.5 if code == "timeout" else 20
    head = f'import os, time\nTIME_LIMIT = "{seconds}s"; MEMORY_LIMIT = "16MB"'
    with refused(code, said):
        await runner.call(function(*lines, head=head), {})
    assert await runner.call(function("print('hello')", "return 7"), {}) == 7
    assert capfd.readouterr().out == ""


async def test_a_function_reaches_no_listener(runner):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        dial = function("import socket", f"socket.create_connection({listener.getsockname()})")
        with refused("function_failed", "No module named 'socket'"):
            await runner.call(dial, {})
        with pytest.raises(BlockingIOError):
            listener.accept()


async def test_nothing_is_kept_between_calls(runner):
    counter = function("seen.append(n)", "return seen", signature="n: int", head="seen = []")
    results = await asyncio.gather(*(runner.call(counter, {"n": n}) for n in range(40)))
    assert results == [[n] for n in range(40)]


async def test_a_busy_function_holds_up_no_other(runner):
    endless = asyncio.create_task(runner.call(function("while True: pass"), {}))
    await asyncio.sleep(0)
    assert await runner.call(function("return 1"), {}) == 1
    assert not endless.done()
    with refused("timeout", "2s"):
        await endless


async def test_a_file_as_people_write_it(runner):
    source = (
        "\ufefffrom __future__ import annotations\r\n"
        "from typing import Literal, Optional\r\n"
        "async def цена(кг: Optional[int] = None):\r\n\treturn кг * 2\r\n"
        'if __name__ == "__main__":\r\n\traise ValueError  # no final line end'
    )
    assert await runner.call(parse_function("functions/цена.py", source), {"кг": 2}) == 4
