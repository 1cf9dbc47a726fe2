"""One request to the service, with its failures turned into cgrdqn's errors."""

import re
import ssl
from functools import cache
from typing import TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from cgrdqn.errors import ConflictError, InputError, NotFoundError, UnavailableError
from cgrdqn.wire import ID_PATTERN, TOKEN_PATTERN

Reply = TypeVar("Reply", bound=BaseModel)
_REFUSALS = {404: NotFoundError, 409: ConflictError}


@cache
def _ssl_context() -> ssl.SSLContext:
    """Shared, since each takes some 30 ms to build."""
    return httpx.create_ssl_context()


def direct_transport() -> httpx.AsyncBaseTransport:
    return httpx.AsyncHTTPTransport(verify=_ssl_context())


def fleet_path(fleet: str, drone: str | None = None) -> str:
    for name in (fleet, drone):
        if name is not None and not re.fullmatch(ID_PATTERN, name):
            raise InputError(f"{name!r} is not a valid id: use up to 64 letters, digits, '_', '.' and '-'")
    return f"/v1/fleets/{fleet}" + (f"/drones/{drone}" if drone else "")


class Connection:
    def __init__(self, url: str, token: str, transport: httpx.AsyncBaseTransport | None = None) -> None:
        if not re.fullmatch(TOKEN_PATTERN, token):
            raise InputError("the token must be printable ASCII with no spaces")
        try:
            base_url = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise InputError(f"the service's URL is not valid: {error}") from None
        if base_url.scheme not in ("http", "https") or not base_url.host:
            raise InputError("the service's URL must look like http://HOST:PORT or https://HOST")
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._client = httpx.AsyncClient(
            base_url=url, headers=headers, transport=transport or direct_transport()
        )

    async def call(
        self, method: str, path: str, body: BaseModel | None, reply: type[Reply], timeout_s: float
    ) -> Reply:
        """Raises `UnavailableError` where trying again may work, and another error where it cannot."""
        host = self._client.base_url.netloc.decode()
        content = body.model_dump_json(exclude_none=True) if body is not None else None
        try:
            response = await self._client.request(method, path, content=content, timeout=timeout_s)
        except httpx.RequestError as error:
            raise UnavailableError(f"no answer from {host}: {str(error) or type(error).__name__}") from None
        if response.is_server_error or response.status_code in (408, 429):
            raise UnavailableError(f"{host} answered {response.status_code}: {_detail(response)}")
        if not response.is_success:
            raise _REFUSALS.get(response.status_code, InputError)(f"{host} refused: {_detail(response)}")
        try:
            return reply.model_validate_json(response.content)
        except ValidationError:
            raise UnavailableError(f"{host} answered, but not as a cgrdqn service") from None

    async def aclose(self) -> None:
        await self._client.aclose()


def _detail(response: httpx.Response) -> str:
    try:
        return str(response.json()["detail"])
    except (ValueError, LookupError, TypeError):
        return response.reason_phrase
