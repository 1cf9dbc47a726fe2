"""The one place where errors become HTTP."""

import json
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from cgrdqn.errors import (
    BusyError,
    CgrdqnError,
    ConflictError,
    InputError,
    NotFoundError,
    UnavailableError,
    describe_invalid,
)

EXPECTED = (CgrdqnError, HTTPException, RequestValidationError, ClientDisconnect)
_STATUS = {
    InputError: 422,
    NotFoundError: 404,
    ConflictError: 409,
    BusyError: 429,
    UnavailableError: 503,
    ClientDisconnect: 400,
}
_NO_ROUTE = "no such route. /docs lists them. A fleet's or drone's id cannot hold a slash"


class Problem(BaseModel):
    detail: str


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "Refused. `detail` names the cause."},
    503: {"model": Problem, "description": "The store is away or full. Try again after Retry-After."},
}


async def handle(request: Request, error: Exception) -> Response:
    """Return the response to an error. It never echoes the input, which may be huge or hold NaN."""
    if isinstance(error, RequestValidationError):
        faults = [{**fault, "loc": fault["loc"][1:] or fault["loc"]} for fault in error.errors()]
        return _problem(422, describe_invalid(faults))
    if isinstance(error, HTTPException):
        detail = _NO_ROUTE if error.status_code == 404 else error.detail
        return _problem(error.status_code, detail, dict(error.headers or {}))
    status = next(status for kind, status in _STATUS.items() if isinstance(error, kind))
    return _problem(status, str(error), {"Retry-After": "1"} if isinstance(error, UnavailableError) else None)


def _problem(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps({"detail": detail}), status, headers, media_type="application/json")
