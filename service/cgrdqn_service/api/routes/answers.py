"""Queries on a fleet's schedules, totals, drones and sites."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from cgrdqn.protocol import answers
from cgrdqn.protocol.tables import model_table, schedule_table
from cgrdqn_service.api.exports import OR_CSV, csv_response, json_or_csv
from cgrdqn_service.api.guard import allow
from cgrdqn_service.api.routes import DRONE, FLEET, READERS, DroneInPath, FleetInPath, SiteInPath
from cgrdqn_service.queries.history import ScheduleFilter
from cgrdqn_service.queries.periods import Interval, Moment, Period
from cgrdqn_service.queries.replay import ReplayQuery
from cgrdqn_service.queries.totals import totals_over
from cgrdqn_service.replica import Replica


def add_routes(router: APIRouter, replica: Replica) -> None:
    queries, replays = replica.queries, replica.replays

    @router.get(FLEET + "/schedules", tags=["Answers"], response_model=answers.SchedulePage, responses=OR_CSV)
    @allow(*READERS)
    async def schedules(
        fleet: FleetInPath, query: Annotated[ScheduleFilter, Query()], request: Request
    ) -> object:
        """List schedules, newest first. The newest is usually for the slot that has yet to begin."""
        page = await queries.schedules(fleet, query)
        if query.format == "json":
            return page
        table = schedule_table(page.schedules, query.rows)
        return await queries.queue.run(
            lambda: csv_response(table, request, before_slot=page.next_before_slot)
        )

    @router.get(FLEET + "/schedule", tags=["Answers"])
    @allow(*READERS)
    async def schedule(fleet: FleetInPath, moment: Annotated[Moment, Query()]) -> answers.SlotSchedule:
        """Return the schedule that is running now, or that of a given slot."""
        return await replays.schedule(fleet, moment)

    @router.get(FLEET + "/replay", tags=["Answers"])
    @allow(*READERS)
    async def replay(fleet: FleetInPath, query: Annotated[ReplayQuery, Query()]) -> answers.Replay:
        """Decide a slot again from the same state and overrides, with any scheduler or policy."""
        return await replays.replay(fleet, query)

    @router.get(FLEET + "/totals", tags=["Answers"], response_model=answers.Totals, responses=OR_CSV)
    @allow(*READERS)
    async def totals(fleet: FleetInPath, interval: Annotated[Interval, Query()], request: Request) -> object:
        """Return the energy used and the share of sites met, achieved and planned, in all and by the hour."""
        found = await totals_over(replica.store, replica.archive, queries.queue, fleet, interval)
        return json_or_csv(interval, found, model_table(answers.PeriodTotals, found.hours), request)

    @router.get(FLEET + "/drones", tags=["Answers"])
    @allow(*READERS, "gateway")
    async def list_drones(fleet: FleetInPath) -> answers.DroneList:
        """List each drone's last report, and its faults."""
        return await queries.drones(fleet)

    @router.get(DRONE + "/why", tags=["Answers"])
    @allow(*READERS)
    async def why(
        fleet: FleetInPath, drone: DroneInPath, moment: Annotated[Moment, Query()]
    ) -> answers.Explanation:
        """Explain why the drone was on or off in a slot, and whether it did as commanded."""
        return await replays.why(fleet, drone, moment)

    @router.get(DRONE + "/load", tags=["Answers"], response_model=answers.LoadPage, responses=OR_CSV)
    @allow(*READERS)
    async def load(
        fleet: FleetInPath, drone: DroneInPath, period: Annotated[Period, Query()], request: Request
    ) -> object:
        """List the drone's load in each slot, newest first, with the levels commanded and reported."""
        page = await queries.load(fleet, drone, period)
        table = model_table(answers.LoadSample, page.samples)
        return json_or_csv(period, page, table, request, before_slot=page.next_before_slot)

    @router.get(FLEET + "/sites", tags=["Answers"])
    @allow(*READERS)
    async def list_sites(fleet: FleetInPath) -> answers.SiteList:
        return answers.SiteList(sites=await queries.sites(fleet))

    @router.get(
        FLEET + "/sites/{site:path}/vehicles",
        tags=["Answers"],
        response_model=answers.VehiclePage,
        responses=OR_CSV,
    )
    @allow(*READERS)
    async def vehicles(
        fleet: FleetInPath, site: SiteInPath, period: Annotated[Period, Query()], request: Request
    ) -> object:
        """List the site's vehicle counts, newest first. A slot in which no drone saw it is left out."""
        page = await queries.vehicles(fleet, site, period)
        table = model_table(answers.VehicleCount, page.counts)
        return json_or_csv(period, page, table, request, before_slot=page.next_before_slot)
