"""The shapes that requests and errors have in every route."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Body(BaseModel):
    """A request's JSON. An unknown field is refused, since it is most likely a typo."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class ErrorDetail(BaseModel):
    code: str
    message: str


class Error(BaseModel):
    error: ErrorDetail


ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Error, "description": "Refused"},
    "5XX": {"model": Error, "description": "Failed"},
}


class AttachmentIn(Body):
    name: str = "file"
    type: str = ""
    data: str = Field(description="The file's bytes, in base64.")
