"""Operators' overrides, the audit logs, and a fleet's events."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from cgrdqn.protocol.access import AuditEntry, AuditPage, Why
from cgrdqn.protocol.events import Event, EventPage
from cgrdqn.protocol.fleets import ID_PATTERN
from cgrdqn.protocol.overrides import MadeOverride, Override, OverrideList, OverrideRequest, Warnings
from cgrdqn.protocol.tables import model_table
from cgrdqn_service.api import examples
from cgrdqn_service.api.examples import example, path
from cgrdqn_service.api.exports import OR_CSV, json_or_csv
from cgrdqn_service.api.guard import Caller, allow
from cgrdqn_service.api.routes import FLEET, READERS, FleetInPath
from cgrdqn_service.queries.events import EventQuery, LogQuery, events
from cgrdqn_service.replica import Replica


def add_routes(router: APIRouter, replica: Replica) -> None:
    @router.post(FLEET + "/overrides/preview", tags=["Overrides"])
    @allow("operator", max_body_bytes=16_000)
    async def preview_override(
        fleet: FleetInPath, request: Annotated[OverrideRequest, example(examples.OVERRIDE)], by: Caller
    ) -> Warnings:
        """Say what harm an override may do, and whose overrides it would outrank. It changes nothing."""
        return await replica.overrides.preview(fleet, request, by)

    @router.post(FLEET + "/overrides", tags=["Overrides"])
    @allow("operator", max_body_bytes=16_000)
    async def set_override(
        fleet: FleetInPath, request: Annotated[OverrideRequest, example(examples.OVERRIDE)], by: Caller
    ) -> MadeOverride:
        """Set an override from the first undecided slot. 409 if it breaks K, the power cap or the reserve."""
        return await replica.overrides.set(fleet, request, by)

    @router.get(FLEET + "/overrides", tags=["Overrides"])
    @allow(*READERS)
    async def list_overrides(fleet: FleetInPath) -> OverrideList:
        """List the overrides in force or about to be, oldest first."""
        return await replica.overrides.current(fleet)

    @router.delete(FLEET + "/overrides/{override}", tags=["Overrides"])
    @allow("operator")
    async def cancel_override(
        fleet: FleetInPath,
        override: Annotated[str, path("lens", ID_PATTERN)],
        by: Caller,
        reason: Why | None = None,
    ) -> Override:
        """Cancel an override from the first undecided slot. Safe to repeat."""
        return await replica.overrides.cancel(fleet, override, reason, by)

    @router.get(FLEET + "/audit", tags=["Overrides"], response_model=AuditPage, responses=OR_CSV)
    @allow(*READERS)
    async def fleet_audit(
        fleet: FleetInPath, query: Annotated[LogQuery, Query()], request: Request
    ) -> object:
        """List who changed or overrode the fleet, newest first. The log outlives the fleet."""
        page = await replica.store.audit.page(fleet, query.before, query.limit)
        if not page.entries and not query.before:
            await replica.store.fleets.get(fleet)
        return _audit_answer(page, query, request)

    @router.get(FLEET + "/events", tags=["Overrides"], response_model=EventPage, responses=OR_CSV)
    @allow(*READERS)
    async def fleet_events(
        fleet: FleetInPath, query: Annotated[EventQuery, Query()], request: Request
    ) -> object:
        """List the audit log and the fleet's trouble together, by when each began, newest first."""
        page = await events(replica.store, fleet, query)
        return json_or_csv(query, page, model_table(Event, page.events), request, before=page.next_before)

    @router.get("/v1/audit", tags=["Tokens"], response_model=AuditPage, responses=OR_CSV)
    @allow()
    async def audit(query: Annotated[LogQuery, Query()], request: Request) -> object:
        """List who changed tokens and policies, newest first."""
        return _audit_answer(await replica.store.audit.page(None, query.before, query.limit), query, request)


def _audit_answer(page: AuditPage, query: LogQuery, request: Request) -> object:
    return json_or_csv(query, page, model_table(AuditEntry, page.entries), request, before=page.next_before)
