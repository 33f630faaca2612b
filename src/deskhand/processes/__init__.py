"""Durable processes: their runs, the interpreter, triggers, and the engine that carries them."""

from deskhand.processes.run import Run

__all__ = ["Run"]
