"""One request to the service, with its failures turned into cgrdqn's errors."""

import re
import ssl
from functools import cache
from typing import TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError

from cgrdqn.errors import BusyError, ConflictError, InputError, NotFoundError, UnavailableError
from cgrdqn.protocol.fleets import ID_PATTERN, TOKEN_PATTERN
from cgrdqn.protocol.reports import checked_drone_id

Reply = TypeVar("Reply", bound=BaseModel)
_REFUSALS = {404: NotFoundError, 409: ConflictError}


@cache
def _ssl_context() -> ssl.SSLContext:
    """Return one shared context, since each takes some 30 ms to build."""
    return httpx.create_ssl_context()


def direct_transport() -> httpx.AsyncBaseTransport:
    return httpx.AsyncHTTPTransport(verify=_ssl_context())


def fleet_path(fleet: str, drone: str | None = None) -> str:
    if not re.fullmatch(ID_PATTERN, fleet):
        raise InputError(f"{fleet!r} is not a valid id: use up to 64 letters, digits, '_', '.' and '-'")
    if drone is None:
        return f"/v1/fleets/{fleet}"
    try:
        return f"/v1/fleets/{fleet}/drones/{quote(checked_drone_id(drone))}"
    except ValueError as error:
        raise InputError(f"{drone!r} is not a valid id: {error}") from None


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
        transport = transport or direct_transport()
        self._client = httpx.AsyncClient(base_url=url, headers=headers, transport=transport)

    async def call(
        self, method: str, path: str, body: BaseModel | bytes | None, reply: type[Reply], timeout_s: float
    ) -> Reply:
        """Return the parsed reply. Raise `UnavailableError` if a retry may work, and another error if not."""
        host = self._client.base_url.netloc.decode()
        content = body.model_dump_json(exclude_none=True) if isinstance(body, BaseModel) else body
        headers = {"Content-Type": "application/octet-stream"} if isinstance(body, bytes) else None
        try:
            response = await self._client.request(
                method, path, content=content, headers=headers, timeout=timeout_s
            )
        except httpx.RequestError as error:
            raise UnavailableError(f"no answer from {host}: {str(error) or type(error).__name__}") from None
        if response.status_code == 429:
            wait = response.headers.get("Retry-After", "")
            raise BusyError(f"{host} answered 429: {_detail(response)}", int(wait) if wait.isdecimal() else 1)
        if response.is_server_error or response.status_code == 408:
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
