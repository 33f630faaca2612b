"""What scenarios expect and how they went. `project.scenarios` is what plays them."""

from deskhand.scenarios.results import Attempt, Failure, Report, Result

__all__ = ["Attempt", "Failure", "Report", "Result"]
