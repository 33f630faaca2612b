"""Defines the errors of fetching a model, apart from the hub's client, which is slow to load."""

from deskhand.errors import ModelUnavailable


class HubRefused(ModelUnavailable):
    """The hub answered, and will not give this model."""
