"""Pure ASGI middleware that checks the token and the body's size before anything is parsed."""

import hmac

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cgrdqn_service.api.problems import problem

MAX_BODY_BYTES = 2_000_000
OPEN_PATHS = frozenset({"/", "/healthz", "/readyz", "/openapi.json", "/docs"})
DOCS_ASSETS = "/docs-assets"
_TOO_LARGE = f"the body is over the limit of {MAX_BODY_BYTES:,} bytes"


class Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (
            scope["type"] != "http"
            or scope["path"] in OPEN_PATHS
            or scope["path"].startswith(DOCS_ASSETS + "/")
        ):
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(
            token.strip().encode("latin-1"), self._token
        ):
            refusal = problem(401, "the bearer token is missing or wrong", {"WWW-Authenticate": "Bearer"})
            await refusal(scope, receive, send)
        elif int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            await problem(413, _TOO_LARGE)(scope, receive, send)
        else:
            await self._app(scope, _limited(receive), send)


def _limited(receive: Receive) -> Receive:
    """For a chunked body, which states no length."""
    received = 0

    async def limited() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > MAX_BODY_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return limited
