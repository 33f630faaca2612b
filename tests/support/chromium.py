"""The machine's Chromium."""

import atexit
import shlex
import shutil
import tempfile
from functools import cache
from pathlib import Path

from deskhand.web.browser.chromium import find_chromium
from tests.support.requirements import missing

# No name resolves, so the browser can reach nothing but the test's own servers.
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"

# Half of what a new context costs is the address bar's popups, which no test opens. A second
# --disable-features would replace Playwright's own, so this script adds to that one.
_WITHOUT_POPUPS = """#!/bin/sh
for flag; do
    shift
    case $flag in --disable-features=*) flag=$flag,WebUIOmniboxPopup,WebUIOmniboxAimPopup ;; esac
    set -- "$@" "$flag"
done
exec {program} "$@"
"""


@cache
def chromium():
    """Return the path of a script that starts it."""
    program = find_chromium() or missing("Chromium")
    script = Path(tempfile.mkdtemp(prefix="deskhand-chromium-"), "chromium")
    atexit.register(shutil.rmtree, script.parent)
    script.write_text(_WITHOUT_POPUPS.format(program=shlex.quote(program)))
    script.chmod(0o700)
    return str(script)
