"""Operators' overrides, and the audit logs."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import Field

from cgrdqn.protocol.access import AuditEntry, AuditPage, Why
from cgrdqn.protocol.fleets import ID_PATTERN
from cgrdqn.protocol.overrides import Override, OverrideList, OverrideRequest
from cgrdqn.protocol.tables import model_table
from cgrdqn_service.api import examples
from cgrdqn_service.api.examples import example, path
from cgrdqn_service.api.exports import OR_CSV, json_or_csv
from cgrdqn_service.api.guard import Caller, allow
from cgrdqn_service.api.routes import FLEET, READERS, FleetInPath
from cgrdqn_service.queries.periods import Formatted
from cgrdqn_service.replica import Replica


class AuditQuery(Formatted):
    limit: Annotated[int, Field(ge=1, le=1_000)] = 100
    before: Annotated[str, Field(pattern=r"^[0-9a-f-]{1,40}$")] | None = None
    """For the next page, the last page's `next_before`."""


def add_routes(router: APIRouter, replica: Replica) -> None:
    @router.post(FLEET + "/overrides", tags=["Overrides"])
    @allow("operator", max_body_bytes=16_000)
    async def set_override(
        fleet: FleetInPath, request: Annotated[OverrideRequest, example(examples.OVERRIDE)], by: Caller
    ) -> Override:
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
        fleet: FleetInPath, query: Annotated[AuditQuery, Query()], request: Request
    ) -> object:
        """List who changed or overrode the fleet, newest first. The log outlives the fleet."""
        page = await replica.store.audit.page(fleet, query.before, query.limit)
        if not page.entries and not query.before:
            await replica.store.fleets.get(fleet)
        return _audit_answer(page, query, request)

    @router.get("/v1/audit", tags=["Tokens"], response_model=AuditPage, responses=OR_CSV)
    @allow()
    async def audit(query: Annotated[AuditQuery, Query()], request: Request) -> object:
        """List who changed tokens and policies, newest first."""
        return _audit_answer(await replica.store.audit.page(None, query.before, query.limit), query, request)


def _audit_answer(page: AuditPage, query: AuditQuery, request: Request) -> object:
    return json_or_csv(query, page, model_table(AuditEntry, page.entries), request, before=page.next_before)
