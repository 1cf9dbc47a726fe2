"""Docked drones' check-ins, the plan, operators' directives, and the sorties flown."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import Field

from cgrdqn.model.settings import MAX_DRONES
from cgrdqn.protocol.access import Why
from cgrdqn.protocol.fleets import ID_PATTERN
from cgrdqn.protocol.flying.briefings import Briefing, CheckIn
from cgrdqn.protocol.flying.directives import Directive, DirectiveRequest
from cgrdqn.protocol.flying.sortie_board import FlownPage, SortieBoard, flown_table
from cgrdqn.protocol.reports import DroneId
from cgrdqn_service.api import examples
from cgrdqn_service.api.examples import example, path
from cgrdqn_service.api.exports import OR_CSV, json_or_csv
from cgrdqn_service.api.guard import Caller, allow
from cgrdqn_service.api.routes import DRONE, FLEET, READERS, FleetInPath
from cgrdqn_service.archive.reader import period_of
from cgrdqn_service.queries.periods import Formatted, Time
from cgrdqn_service.replica import Replica
from cgrdqn_service.sorties.board import board_of
from cgrdqn_service.sorties.reading import read_situation

_A_REASON = Query(openapi_examples={"example": {"value": "The pilot has left"}})
_ONLY_UP = Query(description="List only the sorties that may be in the air, and no gaps or charging.")


class FlownQuery(Formatted):
    since: Time | None = None
    """Those planned to launch from this time."""
    until: Time | None = None
    limit: Annotated[int, Field(ge=1, le=1_000)] = 100
    """A page runs on past this to the end of a second, so that the next can start from a time."""


def add_routes(router: APIRouter, replica: Replica) -> None:
    @router.post(DRONE + "/check-ins", tags=["Sorties"])
    @allow("gateway", "drone", max_body_bytes=400_000)
    async def check_in(
        fleet: FleetInPath,
        drone: Annotated[DroneId, path("depot-1")],
        body: Annotated[CheckIn, example(examples.CHECK_IN)],
    ) -> Briefing:
        """Give a docked drone's state and landings, and get its next sortie, leave to launch or a recall."""
        return await replica.briefer.check_in(fleet, drone, body)

    @router.get(FLEET + "/sorties", tags=["Sorties"])
    @allow(*READERS, "gateway")
    async def sorties(fleet: FleetInPath, only_up: Annotated[bool, _ONLY_UP] = False) -> SortieBoard:
        """Show the plan, which is a prediction, with the drones, the wind and the directives in force."""
        return await asyncio.to_thread(board_of, await read_situation(replica.store, fleet), only_up=only_up)

    @router.post(FLEET + "/directives", tags=["Sorties"])
    @allow("operator", max_body_bytes=16_000)
    async def give_directive(
        fleet: FleetInPath, request: Annotated[DirectiveRequest, example(examples.DIRECTIVE)], by: Caller
    ) -> Directive:
        """Release sorties, or hold, recall or ground drones. It binds every leave given after the reply."""
        return await replica.directives.give(fleet, request, by)

    @router.delete(FLEET + "/directives/{directive}", tags=["Sorties"])
    @allow("operator")
    async def cancel_directive(
        fleet: FleetInPath,
        directive: Annotated[str, path("morning", ID_PATTERN)],
        reason: Annotated[Why, _A_REASON],
        by: Caller,
    ) -> Directive:
        """Cancel a directive. A drone that is already recalled still comes home. Safe to repeat."""
        return await replica.directives.cancel(fleet, directive, reason, by)

    @router.get(FLEET + "/flown", tags=["Sorties"], response_model=FlownPage, responses=OR_CSV)
    @allow(*READERS)
    async def flown(fleet: FleetInPath, query: Annotated[FlownQuery, Query()], request: Request) -> object:
        """List the sorties that drones have reported, oldest first. They outlive the fleet."""
        period_s = period_of(query.since, query.until)
        found = await replica.archive.sorties(fleet, period_s, query.limit + MAX_DRONES)
        last = found[: query.limit][-1].planned_launch if found else None
        kept = [each for each in found if last and each.planned_launch <= last]
        page = FlownPage(
            sorties=kept, next_since=found[len(kept)].planned_launch if found[len(kept) :] else None
        )
        since = page.next_since.isoformat() if page.next_since else None
        return json_or_csv(query, page, flown_table(kept), request, since=since)
