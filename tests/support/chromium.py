"""The machine's Chromium."""

from deskhand.web.browser.chromium import find_chromium
from tests.support.requirements import missing

# No name resolves, so the browser can reach nothing but the test's own servers.
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
# Half of what a new context costs is the address bar's popups, which no test opens. This flag
# replaces Playwright's own, so it repeats the features that would disturb a test.
_WITHOUT_POPUPS = (
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,"
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,"
    "MediaRouter,OptimizationHints,PaintHolding,ThirdPartyStoragePartitioning"
)
FLAGS = [LOOPBACK_ONLY, _WITHOUT_POPUPS]


def chromium():
    """Return the program's path."""
    return find_chromium() or missing("Chromium")
