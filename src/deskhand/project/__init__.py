"""Opens a project and wires its parts together: the public Python API."""

from deskhand.project.project import Project

__all__ = ["Project"]
