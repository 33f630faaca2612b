"""Fit a long text into a budget of characters, keeping its own words."""

from deskhand.text.sampler import sample_coverage
from deskhand.text.summary import summarize

__all__ = ["sample_coverage", "summarize"]
