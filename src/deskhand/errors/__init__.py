"""Every error that Deskhand raises on purpose. All interfaces render the same objects."""

# A new error is exported with no list to keep.
# ruff: noqa: F403
from deskhand.errors.agents import *
from deskhand.errors.base import *
from deskhand.errors.processes import *
from deskhand.errors.records import *
from deskhand.errors.server import *
from deskhand.errors.web import *
