"""A Telegram bot, reached by polling or by a webhook."""

from deskhand.channels.telegram.channel import Telegram

__all__ = ["Telegram"]
