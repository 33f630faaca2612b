"""Turns a `model:` setting into a Pydantic AI model. Importing this loads no provider."""

from deskhand.models.names import mistake_in, search_model_mistake
from deskhand.models.registry import Models

__all__ = ["Models", "mistake_in", "search_model_mistake"]
