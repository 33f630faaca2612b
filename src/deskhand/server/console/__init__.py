"""The web console: pages rendered on the server, for admins and managers."""

from deskhand.server.console.addresses import HOME, welcome_address
from deskhand.server.console.routes import router

__all__ = ["HOME", "router", "welcome_address"]
