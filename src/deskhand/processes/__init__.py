"""Durable processes: their runs, the interpreter, triggers, and the engine that executes them."""

from deskhand.processes.run import Run

__all__ = ["Run"]
