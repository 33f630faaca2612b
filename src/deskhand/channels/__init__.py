"""The places where customers write and are written to. Each is one package behind `Channel`."""

from typing import Any

from deskhand.channels.channel import Channel
from deskhand.channels.line import Line
from deskhand.channels.telegram import Telegram
from deskhand.channels.whatsapp import WhatsApp
from deskhand.channels.widget import Widget

__all__ = ["CHANNELS", "Channel"]

CHANNELS: list[type[Channel[Any]]] = [Telegram, Line, WhatsApp, Widget]
"""Settings, reserved ids and routes all follow from this list."""
