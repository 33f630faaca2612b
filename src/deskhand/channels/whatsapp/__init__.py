"""A WhatsApp Business number, through Meta's Cloud API."""

from deskhand.channels.whatsapp.channel import WhatsApp

__all__ = ["WhatsApp"]
