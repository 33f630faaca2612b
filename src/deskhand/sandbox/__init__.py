"""Users' functions, run with limits on time and memory and with nothing of the host."""

from deskhand.sandbox.sandbox import Sandbox

__all__ = ["Sandbox"]
