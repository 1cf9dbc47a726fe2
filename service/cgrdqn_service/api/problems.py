"""The one place where errors become HTTP."""

import json
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from cgrdqn import errors

EXPECTED = (errors.CgrdqnError, HTTPException, RequestValidationError, ClientDisconnect)
_STATUS = {
    errors.InputError: 422,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.BusyError: 429,
    errors.UnavailableError: 503,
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
        return _problem(422, errors.describe_invalid(faults))
    if isinstance(error, HTTPException):
        detail = _NO_ROUTE if error.status_code == 404 else error.detail
        return _problem(error.status_code, detail, dict(error.headers or {}))
    status = next(status for kind, status in _STATUS.items() if isinstance(error, kind))
    headers = {"Retry-After": "1"} if isinstance(error, errors.UnavailableError) else None
    return _problem(status, str(error), headers)


def _problem(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps({"detail": detail}), status, headers, media_type="application/json")
