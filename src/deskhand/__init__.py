"""Text agents that work with a business's own records and read the web."""

import os
from typing import TYPE_CHECKING

from deskhand.errors import DeskhandError

if TYPE_CHECKING:
    from deskhand.project import Project

# Nothing phones home. These must be set before the libraries that read them are imported.
os.environ.setdefault("PYDANTIC_AI_NO_BANNER", "1")
os.environ.setdefault("PYDANTIC_AI_NO_VERSION_CHECK", "1")
os.environ.setdefault("FASTMCP_CHECK_FOR_UPDATES", "off")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

__all__ = ["DeskhandError", "Project"]


def __getattr__(name: str) -> object:
    # It is imported on first use, so that `deskhand --help` and `deskhand.text` start quickly.
    if name == "Project":
        from deskhand.project import Project

        return Project
    raise AttributeError(f"module 'deskhand' has no attribute {name!r}")
