"""A driver plays a channel's user and its outside service for the contract suite.

The suite finds each subclass of `Driver` in a file `tests/channels/NAME_driver.py`. `http` is a
client of the served shop. `id` and `user` are small numbers: the same `id` is the same message
again. A method that writes returns the shop's response.

Every driver has these:

- `name`, and `settings`: the channel's section without `agent`.
- `marked_up`: how `received` gives `MARKDOWN`.
- `customer(user)`: the user's customer id.
- `write(http, id, text, user=5, forged=False)`. A forged one has a wrong signature.
- `received(http, user=5)`: the texts that the user has got, in the channel's markup.

Each of these brings its own cases:

- `write_photo(http, id, data, caption, user=5)`: a JPEG.
- `received_files(http, user=5)`: the bytes of each file that the user has got.
- `press(http, id, index, user=5)`: press a button of the last message that had any.
- `open_link(http, id, code, user=5)`: send a link's code as the user's app would.
- `refuse(*kinds)`, not awaited: the next sends meet `busy` (429), `outage` or `blocked`.
"""

from importlib import import_module
from pathlib import Path

ORIGIN = "https://shop.example"
MARKDOWN = "**Puer** is *dark*: see [prices](https://shop.example/a_b?x=1&y=2) or `TEA10`."


class Driver:
    customer_writes_first = False
    """The messenger takes no message for a user who has not written."""

    def __init__(self, stack=None):
        """Start the stand-in with `stack.enter_context`, which stops it after the test."""

    async def write_batch(self, http, messages):
        """Send `(id, text, user)` triples, in one request if the messenger ever does so."""
        for message in messages:
            (await self.write(http, *message)).raise_for_status()


def all_drivers():
    for file in sorted(Path(__file__).parent.glob("*_driver.py")):
        import_module(f"tests.channels.{file.stem}")
    return {driver.name: driver for driver in sorted(Driver.__subclasses__(), key=repr)}
