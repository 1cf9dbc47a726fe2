"""Reading and parsing a request's body, in bounded memory."""

from typing import Any, TypeVar

from fastapi import HTTPException, Request
from pydantic import TypeAdapter, ValidationError

from cgrdqn.errors import InputError, describe_invalid

Parsed = TypeVar("Parsed")
MAX_LISTED_ERRORS = 20_000
"""Beyond this, validation errors are only counted: a list would be many times the body's size."""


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
    """Return the most bytes that reading the body can take: 0 if it is too long to be read at all."""
    if "transfer-encoding" in request.headers:
        return max_bytes
    stated = int(request.headers.get("content-length", 0))
    return stated if stated <= max_bytes else 0


async def read_body(request: Request, max_bytes: int) -> bytes:
    size, chunks = int(request.headers.get("content-length", 0)), []
    if size <= max_bytes:
        size = 0  # A chunked body states no length.
        async for chunk in request.stream():
            if (size := size + len(chunk)) > max_bytes:
                break
            chunks.append(chunk)
    if size > max_bytes:
        raise HTTPException(413, f"the body is over the limit of {max_bytes:,} bytes")
    return b"".join(chunks)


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
