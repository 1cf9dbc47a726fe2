"""Reading and parsing a request's body, in bounded memory and time."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from fastapi import HTTPException, Request
from pydantic import TypeAdapter, ValidationError

from cgrdqn.errors import InputError, describe_invalid

Parsed = TypeVar("Parsed")
MAX_LISTED_ERRORS = 20_000
"""Beyond this, validation errors are only counted: a list would be many times the body's size."""
STALL_S, LONGEST_BODY_S, _MIN_BYTES_PER_S = 10, 120, 4_000
_USUAL_CHUNKED_BYTES = 2_000_000


class ParsedRequest(Request):
    """A request whose body is already read and validated, so that FastAPI does not do so again."""

    def __init__(self, request: Request, body: bytes, parsed: object) -> None:
        super().__init__(request.scope, request.receive)
        self._given_body, self._parsed = body, parsed

    async def body(self) -> bytes:
        return self._given_body

    async def json(self) -> Any:
        return self._parsed


def expected_bytes(request: Request, max_bytes: int) -> int:
    """Return the body's stated length, or a guess if it states none. 0 if it is too long to be read."""
    if "transfer-encoding" in request.headers:
        return min(max_bytes, _USUAL_CHUNKED_BYTES)
    stated = int(request.headers.get("content-length", 0))
    return stated if stated <= max_bytes else 0


async def read_body(request: Request, max_bytes: int, hold: Callable[[int], None] | None = None) -> bytes:
    """Return the body, unless it is too long or too slow. `hold` gets each piece's size, and may refuse."""
    _check_size(int(request.headers.get("content-length", 0)), max_bytes)
    now_s = asyncio.get_running_loop().time
    size, chunks, began_s = 0, [], now_s()
    try:
        async with asyncio.timeout(STALL_S) as deadline:
            async for chunk in request.stream():
                _check_size(size := size + len(chunk), max_bytes)
                if hold:
                    hold(len(chunk))
                chunks.append(chunk)
                allowed_s = min(STALL_S + size / _MIN_BYTES_PER_S, LONGEST_BODY_S)
                if not deadline.expired():
                    deadline.reschedule(min(now_s() + STALL_S, began_s + allowed_s))
    except TimeoutError:
        cause = (
            f"the body came too slowly. It must not pause for {STALL_S} s, "
            f"fall under {_MIN_BYTES_PER_S // 1000} kB a second, or take over {LONGEST_BODY_S} s"
        )
        raise HTTPException(408, cause, {"Connection": "close"}) from None
    return b"".join(chunks)


def _check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise HTTPException(413, f"the body is over the limit of {max_bytes:,} bytes")


def require_json(request: Request) -> None:
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if not (media_type.startswith("application/") and media_type.endswith(("/json", "+json"))):
        raise InputError("send the body as JSON, with Content-Type: application/json")


def parse(kind: TypeAdapter[Parsed], body: bytes) -> Parsed:
    try:
        return kind.validate_json(body)
    except ValidationError as error:
        raise InputError(describe_body(error)) from None


def describe_body(error: ValidationError) -> str:
    if error.error_count() > MAX_LISTED_ERRORS:
        return f"the body has {error.error_count():,} unknown keys or invalid values"
    faults = error.errors(include_url=False, include_input=False)
    if faults[0]["type"] == "json_invalid":
        return f"the body is not valid JSON: {faults[0]['ctx']['error']}"
    return describe_invalid([{**fault, "loc": fault["loc"] or ("body",)} for fault in faults])
