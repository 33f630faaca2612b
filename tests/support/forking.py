"""Real Python processes that start at once, forked from one that has imported Deskhand.

Importing takes seconds, which is most of what a command or a server costs a test. A forked process
has its own id, environment, streams and exit code, and can be killed. It shares whatever a module
computes on import, and skips `atexit`, so a test of start-up itself must use `subprocess`.
"""

import gc
import multiprocessing
import multiprocessing.connection
import os
import runpy
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, suppress
from multiprocessing.reduction import DupFd
from pathlib import Path

import deskhand

# Children import these late. The main module of each imports pytest.
_LIBRARIES = [
    "anyio._backends._asyncio",
    "genai_prices.data",
    "jsonschema",
    "mcp.server.mcpserver",
    "openai.resources",
    "pydantic_ai.models.openai",
    "pytest",
]
# The embedded model's libraries start threads, which a fork would lose. The others run on import.
_NOT_PRELOADED = ("deskhand.__main__", "deskhand.models.local.", "deskhand.db.migrations.")


def _own_modules():
    package = Path(deskhand.__file__).parent
    paths = (path.relative_to(package.parent) for path in sorted(package.rglob("*.py")))
    names = (".".join(path.with_suffix("").parts).removesuffix(".__init__") for path in paths)
    return [name for name in names if not name.startswith(_NOT_PRELOADED)]


_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload([*_own_modules(), *_LIBRARIES])
# Starting a process polls all the others, and an exit code can be read only once.
_polling = threading.Lock()


class Forked:
    """Stands in for `subprocess.Popen([sys.executable, *arguments])`.

    The arguments start with `-m MODULE`, `-c CODE` or a script. Each stream is an open file,
    `subprocess.PIPE` for a pipe of text, or None for the test's own.
    """

    def __init__(self, arguments, *, cwd=None, env=None, stdin=None, stdout=None, stderr=None):
        self.args = [os.fspath(argument) for argument in arguments]
        with ExitStack() as childs_ends:
            streams = []
            for number, (name, given) in enumerate(
                {"stdin": stdin, "stdout": stdout, "stderr": stderr}.items()
            ):
                ours = None
                if given == subprocess.PIPE:
                    reader, writer = _pipe()
                    given, ours = (reader, writer) if name == "stdin" else (writer, reader)
                    childs_ends.enter_context(given)
                setattr(self, name, ours)
                streams.append(_Descriptor(given.fileno() if given else number))
            place = (cwd or Path.cwd(), dict(os.environ if env is None else env))
            self._process = _context.Process(
                target=_become, args=(self.args, *place, streams), daemon=True
            )
            with _polling:
                self._process.start()
        self.pid = self._process.pid

    def poll(self):
        with _polling:
            return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        if not multiprocessing.connection.wait([self._process.sentinel], timeout):
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        """Kill the process if it is still running, so that no failed test leaves one behind."""
        self.kill()
        self.wait()
        for pipe in filter(None, (self.stdin, self.stdout, self.stderr)):
            pipe.close()


def run_forked(arguments, *, input="", **options):
    """Run a process to its end, as `subprocess.run` does when it captures text."""
    with ExitStack() as stack:
        stdin, stdout, stderr = (
            stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8")) for _ in range(3)
        )
        stdin.write(input)
        stdin.seek(0)
        with Forked(arguments, stdin=stdin, stdout=stdout, stderr=stderr, **options) as process:
            code = process.wait()
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(process.args, code, stdout.read(), stderr.read())


def _pipe():
    reading, writing = os.pipe()
    return os.fdopen(reading, encoding="utf-8"), os.fdopen(writing, "w", encoding="utf-8")


class _Descriptor:
    """Hands a file descriptor to the process that is being started."""

    def __init__(self, number):
        self.number = number

    def __reduce__(self):
        return _receive, (DupFd(self.number),)


def _receive(duplicate):
    return duplicate.detach()


def _become(arguments, cwd, env, streams):
    # A collection would touch, and so copy, every page that is shared with the parent.
    gc.freeze()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
        os.close(descriptor)
    sys.stdin = os.fdopen(0, encoding="utf-8", closefd=False)
    sys.stdout = os.fdopen(1, "w", buffering=1, encoding="utf-8", closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, encoding="utf-8", closefd=False)
    match arguments:
        case ["-m", module, *rest]:
            sys.argv = [module, *rest]
            runpy.run_module(module, run_name="__main__")
        case ["-c", code, *rest]:
            sys.argv = ["-c", *rest]
            exec(code, {"__name__": "__main__"})
        case [script, *_]:
            sys.argv = arguments
            runpy.run_path(script, run_name="__main__")
