"""The checks before every route: the token, its role and scope, the rate limit and the body's size."""

import codecs
import inspect
import math
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, ClassVar, TypeVar

from fastapi import Depends, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import TypeAdapter
from pydantic_core import to_json

from cgrdqn.protocol.access import Principal, Role
from cgrdqn_service.api import problems
from cgrdqn_service.api.bodies import ParsedRequest, expected_bytes, parse, read_body, require_json
from cgrdqn_service.api.frame_room import FrameRoom
from cgrdqn_service.api.rates import BYTES_PER_REQUEST, RateLimit
from cgrdqn_service.replica import Replica

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])
Handler = Callable[[Request], Coroutine[Any, Any, Response]]

_NO_TOKEN = {"WWW-Authenticate": "Bearer"}


@dataclass(frozen=True)
class Rule:
    roles: tuple[Role, ...]
    max_body_bytes: int
    frames: bool
    tracks: bool
    direct: bool
    cached_token_ok: bool
    parser: Callable[[bytes], object] | None


def allow(
    *roles: Role,
    max_body_bytes: int = 2_000_000,
    frames: bool = False,
    tracks: bool = False,
    direct: bool = False,
    cached_token_ok: bool = False,
    parser: Callable[[bytes], object] | None = None,
) -> Callable[[Endpoint], Endpoint]:
    """Open a route to these roles, and to admins.

    A `frames` route takes raw frames, under a rate limit and a memory limit of their own.
    A `tracks` route has a rate limit of its own too.
    A `direct` route skips FastAPI's costly handling, for what every drone calls in every slot. It is
    called with its path's parameters, its `body` and any `caller`, and its result is sent unvalidated.
    With `cached_token_ok`, a token that was valid when the store was last reached is still accepted.
    """

    def mark(endpoint: Endpoint) -> Endpoint:
        rule = Rule(("admin", *roles), max_body_bytes, frames, tracks, direct, cached_token_ok, parser)
        endpoint.rule = rule  # type: ignore[attr-defined]
        return endpoint

    return mark


async def _caller(request: Request) -> Principal:
    principal: Principal = request.scope["principal"]
    return principal


Caller = Annotated[Principal, Depends(_caller)]


class Guard:
    def __init__(self, replica: Replica) -> None:
        self.replica = replica
        self._by_drone, self._by_token = RateLimit(100, "drone"), RateLimit(500, "token")
        self._frame_room = FrameRoom()
        self._by_frames = RateLimit(1_500, "drone's frames")
        self._by_tracks = RateLimit(50, "drone's tracks")

    async def serve(
        self, request: Request, rule: Rule, answer: Callable[[Request, bytes], Awaitable[Response]]
    ) -> Response:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        token = token.strip() if scheme.lower() == "bearer" else ""
        principal = await self.replica.tokens.principal(token, cached_ok=rule.cached_token_ok)
        if principal is None:
            raise HTTPException(401, "the bearer token is missing, wrong, expired or revoked", _NO_TOKEN)
        request.scope["principal"], path = principal, request.path_params
        fleet, drone = path.get("fleet"), path.get("drone")
        _check_scope(principal, rule, fleet, drone)

        if rule.frames:  # A separate bucket, so that frames cannot crowd out a drone's reports.
            rate, key = self._by_frames, hash((principal.id, fleet, drone))
        elif rule.tracks:
            rate, key = self._by_tracks, hash((principal.id, fleet, drone))
        elif principal.role == "drone" or (drone and "drone" in rule.roles):
            rate, key = self._by_drone, hash((principal.id, fleet, drone))  # Hashed: an id may be huge.
        else:  # Reads and writes have separate buckets, so that a large export cannot hold up a pause.
            rate, key = self._by_token, hash((principal.id, request.method == "GET"))
        wait_s = rate.wait_s(key)
        if wait_s > 0 and not await self._is_exempt(principal, fleet):
            cause = f"over the limit of {rate.per_s} requests a second for one {rate.sender}"
            raise HTTPException(429, cause, {"Retry-After": str(math.ceil(wait_s))})

        def charge(size: int) -> None:
            if wait_s <= 0:
                rate.charge(key, size / BYTES_PER_REQUEST)

        # Charge before reading, so that a burst of concurrent requests cannot all get in.
        expected = expected_bytes(request, rule.max_body_bytes)
        charge(BYTES_PER_REQUEST + expected)
        room = (
            self._frame_room.admit(path["fleet"], path["drone"], expected) if rule.frames else nullcontext()
        )
        with room as hold:
            body = await read_body(request, rule.max_body_bytes, hold)
            charge(len(body) - expected)
            response = await answer(request, body)
        charge(len(response.body))
        return response

    async def _is_exempt(self, principal: Principal, fleet: str | None) -> bool:
        """Return whether the rate limit is waived, as it is for whoever may step a stepped fleet."""
        may_step = principal.role in ("admin", "gateway")
        return may_step and fleet is not None and await self.replica.fleets.is_stepped(fleet)


def _check_scope(principal: Principal, rule: Rule, fleet: str | None, drone: str | None) -> None:
    if principal.role not in rule.roles:
        raise HTTPException(
            403, f"this needs the role {' or '.join(rule.roles)}; the token's is {principal.role}"
        )
    if fleet is not None and principal.fleet not in (None, fleet):
        raise HTTPException(403, "this token is for another fleet")
    if drone is not None and principal.drone not in (None, drone):
        raise HTTPException(403, "this token is for another drone")


class GuardedRoute(APIRoute):
    """A route whose endpoint must have `@allow`. Each app subclasses it to set `guard`."""

    guard: ClassVar[Guard]

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        self._rule: Rule = endpoint.rule  # type: ignore[attr-defined]
        options["openapi_extra"] = (options.get("openapi_extra") or {}) | {"x-roles": self._rule.roles}
        super().__init__(path, endpoint, **options)
        self.description += f"\n\nRoles: {', '.join(self._rule.roles)}."

    def get_route_handler(self) -> Handler:
        guard, rule, name, usual = self.guard, self._rule, self.name, super().get_route_handler()
        parser, endpoint, path_fields = rule.parser, self.endpoint, self.dependant.path_params
        wants_caller = "caller" in inspect.signature(endpoint).parameters
        if self.body_field and not parser:
            kind: Any = self.body_field.field_info.annotation
            parser = partial(parse, TypeAdapter(kind))

        async def answer(request: Request, body: bytes) -> Response:
            if not (body and parser):
                return await usual(ParsedRequest(request, body, None))
            require_json(request)
            body = body.removeprefix(codecs.BOM_UTF8)
            if not rule.direct:
                return await usual(ParsedRequest(request, body, parser(body)))
            for field in path_fields:
                if faults := field.validate(request.path_params[field.name], loc=("path", field.name))[1]:
                    raise RequestValidationError(faults)
            caller = {"caller": request.scope["principal"]} if wants_caller else {}
            result = await endpoint(**request.path_params, **caller, body=parser(body))
            return Response(to_json(result), media_type="application/json")

        async def handle(request: Request) -> Response:
            began_s, status = time.perf_counter(), 500
            try:
                try:
                    response = await guard.serve(request, rule, answer)
                except problems.EXPECTED as error:
                    response = await problems.handle(request, error)
                    # The traceback refers to the body. Break the cycle to free it at once.
                    error.__traceback__ = error.__context__ = error.__cause__ = None
                status = response.status_code
                return response
            finally:
                guard.replica.metrics.answered(name, status, time.perf_counter() - began_s)

        return handle
