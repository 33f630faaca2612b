"""Functions run in Monty, a Python interpreter with no files, network or environment.

Its workers are separate processes. The pool is the synchronous one, driven from threads of our
own, because the asynchronous one can abort the interpreter at exit.
"""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from deskhand import limits
from deskhand.config.functions import Function
from deskhand.config.units import format_duration, format_size
from deskhand.errors import DeskhandError, FunctionFailed, InvalidArguments, TimedOut
from deskhand.functions.arguments import checked_arguments

if TYPE_CHECKING:
    from pydantic_monty import Monty, MontyError, MontySession, OSPolicy, ResourceLimits

# Monty names each piece of code that a session is fed by its number.
_AUTHORS_CODE = "<python-input-0>"
_CAUSE_CHARS = 1000
_SANDBOX_ADVICE = "A function has no records, files, network or environment: pass it what it needs."

# The result becomes text inside the sandbox, so that the limits cover that work too.
_ENCODE = f"""
def _deskhand_encode(result):
    import dataclasses, datetime, decimal, json

    def plain(value):
        if isinstance(value, decimal.Decimal):
            return str(value)
        if isinstance(value, (datetime.date, datetime.datetime, datetime.time)):
            return value.isoformat()
        if dataclasses.is_dataclass(value):
            return {{name: getattr(value, name) for name in value.__dataclass_fields__}}
        raise TypeError("it holds a " + type(value).__name__)

    text = json.dumps(
        result, default=plain, allow_nan=False, ensure_ascii=False, separators=(",", ":")
    )
    return text[:{limits.VALUE_BYTES + 1}]

_deskhand_encode(_deskhand_result)
"""


class FunctionRunner:
    """The runner starts nothing until the first call."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(limits.FUNCTIONS_AT_ONCE, "deskhand-function")
        self._starting = threading.Lock()
        self._stack = ExitStack()
        self._pool: Monty | None = None

    async def call(
        self,
        function: Function,
        arguments: dict[str, Any],
        now: float | None = None,
        timezone: str = "UTC",
    ) -> Any:
        """Return JSON, or raise InvalidArguments, FunctionFailed or TimedOut.

        The function's clock stands still at `now`, and its local time is that of `timezone`.
        """
        checked = checked_arguments(function, arguments)
        instant = datetime.now(UTC) if now is None else datetime.fromtimestamp(now, UTC)
        clock: OSPolicy = {"datetime": instant, "timezone": timezone}
        return await asyncio.wrap_future(self._threads.submit(self._run, function, checked, clock))

    async def close(self) -> None:
        """Wait for the calls that are running, which their time limits keep short."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        await asyncio.to_thread(self._stop)

    def _stop(self) -> None:
        self._threads.shutdown()
        self._stack.close()

    def _ensure_pool(self) -> "Monty":
        with self._starting:
            if self._pool is None:
                from pydantic_monty import Monty

                pool = Monty(min_processes=0, max_processes=limits.FUNCTIONS_AT_ONCE)
                self._pool = self._stack.enter_context(pool)
            return self._pool

    def _run(self, function: Function, arguments: dict[str, Any], clock: "OSPolicy") -> Any:
        pool = self._ensure_pool()
        from pydantic_monty import MontyConversionError, MontyError

        bounds: ResourceLimits = {
            "max_feed_duration_secs": function.time_limit_seconds,
            "max_total_sleep_secs": function.time_limit_seconds,
            "max_memory": function.memory_limit_bytes,
        }
        call = f"{'await ' * function.is_async}{function.name}(**_deskhand_arguments)"
        try:
            with pool.checkout(
                script_name=function.file, limits=bounds, os_policy=clock
            ) as session:
                # With its own name, the file's `if __name__ == "__main__"` block stays out of it.
                _feed(session, f"{function.source}\nNone", __name__=function.name)
                _feed(session, f"_deskhand_result = {call}", _deskhand_arguments=arguments)
                return _result(function, session)
        except MontyConversionError as error:
            raise InvalidArguments(f"The arguments cannot be used: {error}.") from None
        except MontyError as error:
            raise _to_deskhand_error(function, error) from None


def _feed(session: "MontySession", code: str, /, **inputs: Any) -> Any:
    return session.feed_run(code, inputs=inputs, print_callback=lambda stream, text: None)


def _result(function: Function, session: "MontySession") -> Any:
    from pydantic_monty import MontyRuntimeError

    try:
        text = _feed(session, _ENCODE)
        if len(text.encode()) <= limits.VALUE_BYTES:
            return json.loads(text)
    except (MontyRuntimeError, ValueError, RecursionError) as error:
        cause = error.exception() if isinstance(error, MontyRuntimeError) else error
        if not isinstance(cause, MemoryError | TimeoutError):
            raise FunctionFailed(
                f"The result of {function.name} is not JSON: {cause}. "
                "Return text, numbers, true or false, None, lists and dicts."
            ) from None
    raise FunctionFailed(
        f"The result of {function.name} is over {limits.VALUE_BYTES // 1024} KiB. Return less."
    )


def _to_deskhand_error(function: Function, error: "MontyError") -> DeskhandError:
    from pydantic_monty import MontyCrashedError, MontyRuntimeError, MontySyntaxError

    frames = error.traceback() if isinstance(error, MontyRuntimeError | MontySyntaxError) else []
    lines = [frame.line for frame in frames if frame.filename == _AUTHORS_CODE]
    place = f"{function.file}:{lines[-1]}" if lines else function.file
    cause = error.exception()
    killed_late = isinstance(error, MontyCrashedError) and error.timed_out
    if killed_late or (isinstance(cause, TimeoutError) and "limit exceeded" in str(cause)):
        return TimedOut(
            f"{function.name} was stopped at its time limit of "
            f"{format_duration(function.time_limit_seconds)} ({place}). "
            "Its author can make it faster, or raise TIME_LIMIT."
        )
    if isinstance(cause, MemoryError):
        return FunctionFailed(
            f"{function.name} was stopped at its memory limit of "
            f"{format_size(function.memory_limit_bytes)} ({place}). "
            "Its author can make it hold less, or raise MEMORY_LIMIT."
        )
    said = f"{str(error).rstrip('.'):.{_CAUSE_CHARS}}"
    return FunctionFailed(f"{function.name} failed at {place}: {said}. {_advice(cause)}".rstrip())


def _advice(cause: BaseException) -> str:
    if isinstance(cause, ImportError):
        return f"Only a part of the standard library can be imported. {_SANDBOX_ADVICE}"
    if isinstance(cause, PermissionError) or "not supported in this environment" in str(cause):
        return _SANDBOX_ADVICE
    return ""
