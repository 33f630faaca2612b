"""Copies the shop into a folder and fills its collections. Neither replaces what is there."""

from __future__ import annotations

import json
import secrets
from pathlib import Path
from typing import TYPE_CHECKING

from deskhand.errors import InvalidProject
from deskhand.example.website import USUAL_PORT

if TYPE_CHECKING:
    from deskhand.records import Records

_HERE = Path(__file__).parent
_MARK = ".deskhand-example"


def _dot_files() -> dict[str, str]:
    return {
        _MARK: "`deskhand demo` may add files and records here. Delete this file to stop it.\n",
        ".gitignore": ".deskhand/\n.env\n",
        ".env": (
            "# The shop's site. Outside the demo, serve it from this folder with:\n"
            f"#   python -m http.server {USUAL_PORT} --bind 127.0.0.1 --directory site\n"
            f"SHOP_SITE=http://127.0.0.1:{USUAL_PORT}\n"
            f"DESKHAND_ALLOW_HOSTS=127.0.0.1:{USUAL_PORT}\n"
            "# Signs the webhooks of processes/order-event.yaml. It was made for this folder.\n"
            f"SHOP_SECRET={secrets.token_hex(24)}\n"
            "# A Telegram bot's token, from @BotFather. Without it there is no Telegram.\n"
            "SHOP_BOT_TOKEN=\n"
        ),
    }


def is_example(folder: Path) -> bool:
    return (folder / _MARK).is_file()


def lay_out(folder: Path) -> None:
    if (folder / "deskhand.yaml").exists() and not is_example(folder):
        raise InvalidProject(
            f"{folder} holds another project, which the demo leaves alone. "
            "Name a new folder: deskhand -C FOLDER demo."
        )
    shop = _HERE / "shop"
    files = {Path(name): text.encode() for name, text in _dot_files().items()}
    files |= {
        path.relative_to(shop): path.read_bytes()
        for path in shop.rglob("*")
        # An installer compiles the shop's function along with the package.
        if path.is_file() and "__pycache__" not in path.parts
    }
    try:
        for name, content in files.items():
            target = folder / name
            target.parent.mkdir(parents=True, exist_ok=True)
            if not target.exists():
                target.touch(0o600 if target.name == ".env" else 0o666)
                target.write_bytes(content)
    except OSError as error:
        raise InvalidProject(
            f"Cannot write {error.filename}: {error.strerror}. "
            "Name another folder: deskhand -C FOLDER demo."
        ) from None


async def stock(records: Records) -> None:
    for record in json.loads((_HERE / "records.json").read_bytes()):
        collection, key = record["collection"], record["key"]
        if await records.get(collection, key) is None:
            await records.set(collection, key, record["value"], customer=record.get("customer"))
