"""The one place where errors become HTTP."""

import json
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel

from cgrdqn.errors import ConflictError, InputError, NotFoundError, UnavailableError, describe_invalid

_STATUS = {InputError: 422, NotFoundError: 404, ConflictError: 409, UnavailableError: 503}


class Problem(BaseModel):
    detail: str


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "Refused. `detail` names the cause."},
    503: {"model": Problem, "description": "The store is away. Try again after Retry-After."},
}


def problem(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps({"detail": detail}), status, headers, media_type="application/json")


async def handle(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return problem(422, _describe(error))
    status = next(status for kind, status in _STATUS.items() if isinstance(error, kind))
    return problem(status, str(error), {"Retry-After": "1"} if status == 503 else None)


def _describe(error: RequestValidationError) -> str:
    """Unlike FastAPI's own answer, this does not echo the input, which may be huge or hold NaN."""
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return f"the body is not valid JSON: {first['ctx']['error']} at character {first['loc'][-1]}"
    if isinstance(error.body, bytes):
        return "send the body as JSON, with Content-Type: application/json"
    return describe_invalid([{**found, "loc": found["loc"][1:] or found["loc"]} for found in error.errors()])
