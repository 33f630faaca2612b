"""Parses documents in child processes.

A thread would not do. PDFium is not thread-safe, a parser written in C holds the GIL, and neither
can be stopped. In a child, a document that hangs, crashes or eats memory costs only that child.
The children belong to no event loop, and end when the pipe from their parent closes.
"""

import asyncio
import atexit
import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

from deskhand import limits
from deskhand.errors import ContentTooLarge, DeskhandError, TimedOut, UnsupportedContent

T = TypeVar("T")

_WORKERS = 4
_SMALL_TEXT_CHARS = 200_000
# A child keeps the memory that a large document took, so it is not used again.
_RETIRE_AFTER_BYTES = 4 * 1024 * 1024

_threads = ThreadPoolExecutor(_WORKERS, thread_name_prefix="deskhand-parse")
_idle: queue.LifoQueue[subprocess.Popen[bytes]] = queue.LifoQueue()


async def in_worker(function: Callable[..., T], *arguments: object) -> T:
    """Call a module-level function in a child. Cancelling the call kills the child."""
    job = _Job(function, arguments)
    try:
        async with asyncio.timeout(limits.FETCH_SECONDS):
            return cast("T", await asyncio.get_running_loop().run_in_executor(_threads, job.run))
    except TimeoutError:
        raise TimedOut("The document took too long to read. Try a smaller one.") from None
    finally:
        job.abandon()


async def run_on_text(function: Callable[..., T], text: str, *arguments: object) -> T:
    """Work on text away from the event loop. Short text is not worth a child."""
    if len(text) <= _SMALL_TEXT_CHARS:
        return await asyncio.to_thread(function, text, *arguments)
    return await in_worker(function, text, *arguments)


def warm_up() -> None:
    """Have a child start while its document is still on the way."""
    if _idle.empty():
        _threads.submit(lambda: _idle.put(_take_child()))


class _Job:
    def __init__(self, function: Callable[..., Any], arguments: tuple[object, ...]) -> None:
        self._call = (function, arguments)
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        self._abandoned = False

    def abandon(self) -> None:
        with self._lock:
            self._abandoned = True
            if self._child:
                self._child.kill()

    def run(self) -> Any:
        request, child = pickle.dumps(self._call), _take_child()
        assert child.stdin and child.stdout
        with self._lock:
            if self._abandoned:
                _idle.put(child)
                return None
            self._child = child
        reusable = False
        try:
            child.stdin.write(request)
            child.stdin.flush()
            result, failure = pickle.load(child.stdout)
            reusable = len(request) < _RETIRE_AFTER_BYTES
        except (OSError, EOFError, pickle.UnpicklingError):
            raise UnsupportedContent(
                "The document is damaged or too complex to read. Use another source."
            ) from None
        finally:
            with self._lock:
                self._child = None
                reusable = reusable and not self._abandoned
            (_idle.put if reusable else _stop)(child)
        if failure:
            raise failure
        return result


def _take_child() -> subprocess.Popen[bytes]:
    with contextlib.suppress(queue.Empty):
        while (child := _idle.get_nowait()).poll() is not None:
            _stop(child)
        return child
    # -P keeps the working folder, which may be a project's, off the import path.
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    )


def _stop(child: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError), child:
        child.kill()


@atexit.register
def _stop_idle() -> None:
    while not _idle.empty():
        _stop(_idle.get())


def serve() -> None:
    """Answer the parent's calls. This runs in the child."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not be taken for an answer.
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(ValueError):  # The limit is lower already.
            resource.setrlimit(resource.RLIMIT_AS, (limits.PARSER_MEMORY_BYTES,) * 2)
    with contextlib.suppress(EOFError, BrokenPipeError), answers:
        while True:
            function, arguments = pickle.load(sys.stdin.buffer)
            _die_after(2 * limits.FETCH_SECONDS)
            pickle.dump(_outcome(function, arguments), answers)
            answers.flush()
            _die_after(0)


def _die_after(seconds: int) -> None:
    """End a child that is stuck after its parent was killed. Zero calls that off."""
    if sys.platform != "win32":
        signal.alarm(seconds)


def _outcome(
    function: Callable[..., Any], arguments: tuple[object, ...]
) -> tuple[Any, DeskhandError | None]:
    try:
        return function(*arguments), None
    except DeskhandError as error:
        return None, error
    except MemoryError:
        return None, ContentTooLarge("The document is too large to read. Try a smaller one.")
    except Exception as error:
        cause = f"The document could not be read ({error!r:.200})."
        return None, UnsupportedContent(f"{cause} Use another source.")
