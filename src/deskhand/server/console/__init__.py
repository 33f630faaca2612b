"""The web console: pages rendered on the server, for admins and managers."""

from deskhand.server.console.addresses import HOME, conversation_address, welcome_address
from deskhand.server.console.routes import router

__all__ = ["HOME", "conversation_address", "router", "welcome_address"]
