"""Runs users' functions with limits on time and memory and with nothing of the host."""

from deskhand.functions.runner import FunctionRunner

__all__ = ["FunctionRunner"]
