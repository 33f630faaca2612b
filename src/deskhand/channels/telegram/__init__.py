"""Telegram's Bot API, and what a project stores about its users."""

from deskhand.channels.telegram.bot import Bot, BotFault
from deskhand.channels.telegram.parts import split
from deskhand.channels.telegram.telegram import Telegram

__all__ = ["Bot", "BotFault", "Telegram", "split"]
