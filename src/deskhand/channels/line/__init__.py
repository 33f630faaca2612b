"""A LINE Official Account, through the Messaging API."""

from deskhand.channels.line.channel import Line

__all__ = ["Line"]
