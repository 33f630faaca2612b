"""Installs Deskhand as a user would, outside the checkout, and tries it: make check-install

It takes a wheel and the git URL of HEAD, with and without the extras, on each Python. Dependencies
are resolved afresh, not from the lock file, so it needs a package index. It downloads a tiny model.
"""

import argparse
import itertools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.model_server import Call, ModelServer, echo_result
from tests.support.site import Site

ROOT = Path(__file__).resolve().parent.parent
TINY_MODEL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
PROJECT = {
    "deskhand.yaml": "name: trial",
    "agents/plain.yaml": "instructions: Answer in one word.",
    "agents/browsing.yaml": "{instructions: Help., tools: [browser_use]}",
}
IMPORT_ALL = """
import importlib, pkgutil, sys, deskhand
assert deskhand.__file__.startswith(sys.prefix), deskhand.__file__
left_out = ("deskhand.__main__", "deskhand.db.migrations.env", *sys.argv[1:])
for module in pkgutil.walk_packages(deskhand.__path__, "deskhand."):
    if not module.name.startswith(left_out):
        importlib.import_module(module.name)
"""


class Failed(Exception):
    pass


def expect(condition, what):
    if not condition:
        raise Failed(what)


def run(*command, cwd=ROOT, env=None, fails=False):
    """Gives all that it printed."""
    done = subprocess.run(
        command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8"
    )
    printed = done.stdout + done.stderr
    as_expected = bool(done.returncode) == fails and "Traceback" not in printed
    expect(as_expected, f"{shlex.join(map(str, command))} exited {done.returncode}:\n{printed}")
    return printed


def tracked_files():
    return set(run("git", "ls-files", "-z", "deskhand", cwd=ROOT / "src").split("\0")) - {""}


def build_wheel(uv, folder):
    """From the source distribution, so that this is checked too."""
    run(uv, "build", "--out-dir", folder)
    [wheel] = folder.glob("*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    expect(packed == tracked_files(), f"The wheel and git differ in {packed ^ tracked_files()}")
    return wheel


class Installation:
    def __init__(self, uv, folder, python, requirement):
        self.folder, self.venv = folder, folder / "venv"
        # Nothing of the developer's own keys, settings or import path.
        own = re.compile(r"DESKHAND_(?!CACHE_DIR|MODEL_THREADS)|PYTHON|VIRTUAL_ENV|.*_API_KEY$")
        self.env = {name: value for name, value in os.environ.items() if not own.match(name)}
        self.env["PATH"] = f"{self.venv / 'bin'}{os.pathsep}{os.environ['PATH']}"
        self.run(uv, "venv", "--seed", "--python", python, self.venv)
        self.run(uv, "pip", "install", "--python", self.venv, requirement)
        (folder / "agents").mkdir()
        for name, text in PROJECT.items():
            (folder / name).write_text(text)

    def run(self, *command, fails=False, **env):
        return run(*command, cwd=self.folder, env=self.env | env, fails=fails)

    def check_modules(self, *left_out):
        [packages] = self.venv.glob("lib/*/site-packages")
        missing = [name for name in tracked_files() if not (packages / name).exists()]
        expect(not missing, f"Not installed: {missing}")
        self.run("python", "-c", IMPORT_ALL, *left_out)

    def check_demo_with_a_provider(self):
        order = Call("datastore_get", {"collection": "orders", "key": "1001"})
        with ModelServer(order, echo_result) as model:
            provider = {"DESKHAND_MODEL": "ollama:scripted", "OLLAMA_BASE_URL": model.base_url}
            printed = self.run("deskhand", "demo", "--once", **provider)
        expect("shipped" in printed, f"The demo did not find the order:\n{printed}")
        self.run("deskhand", "-C", "deskhand-demo", "backup", "shop.zip")
        self.run("deskhand", "-C", "restored", "restore", "shop.zip")
        self.run("deskhand", "-C", "restored", "data", "get", "orders", "1001")

    def try_embedded_model(self, fails=False):
        """One short turn: on a CPU the whole demo takes minutes."""
        chat = ("deskhand", "chat", "plain", "-m", "Say hello.")
        return self.run(*chat, fails=fails, DESKHAND_MODEL=TINY_MODEL)

    def try_browser(self, fails=False):
        with Site() as site:
            step = json.dumps({"action": "open", "url": site.page("/", "<h1>Fresh tea</h1>")})
            call = ("deskhand", "call", "browsing", "browser_use", step)
            return self.run(*call, fails=fails, DESKHAND_ALLOW_HOSTS=site.host)

    def commands_for_the_extras(self):
        refusals = {"local": self.try_embedded_model, "browser": self.try_browser}
        for extra, attempt in refusals.items():
            command, printed = f"pip install 'deskhand[{extra}]'", attempt(fails=True)
            expect(command in printed, f"It does not say {command}:\n{printed}")
            yield shlex.split(command)

    def check_extras(self):
        self.check_modules()
        self.try_embedded_model()
        expect("Fresh tea" in self.try_browser(), "The browser did not show the page")


def check(uv, python, source, with_extras, then_add_extras):
    with TemporaryDirectory() as folder:
        name = "deskhand[local,browser]" if with_extras else "deskhand"
        installed = Installation(uv, Path(folder), python, f"{name} @ {source}")
        installed.check_demo_with_a_provider()
        if with_extras:
            installed.check_extras()
            return
        installed.check_modules("deskhand.models.local.", "deskhand.web.browser.")
        commands = list(installed.commands_for_the_extras())
        if then_add_extras:
            for command in commands:
                installed.run(*command)
            installed.check_extras()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="*", default=["3.11", "3.13"], help="versions or paths")
    parser.add_argument("--uv", default="uv")
    options = parser.parse_args()
    uv = Path(shutil.which(options.uv) or sys.exit(f"{options.uv} is not installed.")).absolute()
    failures = 0
    with TemporaryDirectory() as built:
        sources = {
            "wheel": build_wheel(uv, Path(built)).as_uri(),
            "git": f"git+{ROOT.as_uri()}@{run('git', 'rev-parse', 'HEAD').strip()}",
        }
        cases = itertools.product(options.pythons, sources, (False, True))
        for number, (python, source, with_extras) in enumerate(cases):
            title = f"{python}, {source}, {'with' if with_extras else 'without'} extras"
            try:
                # pip is slow, so the commands that the refusals name are followed only once.
                check(uv, python, sources[source], with_extras, then_add_extras=number == 0)
                print(f"ok      {title}", flush=True)
            except Failed as failure:
                failures += 1
                print(f"FAILED  {title}\n{failure}", flush=True)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
