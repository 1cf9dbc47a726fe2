"""Thin routes over the coordinator and the queries, in the order that a new user needs them."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from cgrdqn.model.settings import Weather
from cgrdqn.scheduling.schedule import Schedule
from cgrdqn.scheduling.snapshot import Snapshot
from cgrdqn.wire import (
    Boot,
    Clock,
    FleetSpec,
    FleetStatus,
    Report,
    ReportReply,
    Step,
    Traffic,
    Upload,
    UploadReply,
)
from cgrdqn_service.api import examples
from cgrdqn_service.api.examples import body, path
from cgrdqn_service.coordinator import Coordinator
from cgrdqn_service.queries import (
    DroneStatus,
    LoadPage,
    Period,
    Queries,
    ScheduleFilter,
    SchedulePage,
    SiteStatus,
    VehiclePage,
)

FleetId = Annotated[str, path("example")]
DroneId = Annotated[str, path("d1")]
SiteId = Annotated[str, path("market", pattern=None)]
TAGS = ("Planning", "Fleets", "Slot protocol", "Queries", "Removing a drone", "Removing a fleet", "Health")
_FLEET = "/fleets/{fleet}"
_DRONE = "/fleets/{fleet}/drones/{drone}"


class FleetList(BaseModel):
    fleets: list[str]


class DroneList(BaseModel):
    drones: list[DroneStatus]


class SiteList(BaseModel):
    sites: list[SiteStatus]


def planning(coordinator: Coordinator) -> APIRouter:
    router = APIRouter(tags=["Planning"])

    @router.post("/plan")
    async def plan(
        snapshot: Annotated[Snapshot, body(examples.SNAPSHOT)], scheduler: str = "cgr-dqn"
    ) -> Schedule:
        """A snapshot in, a schedule out. Stores nothing."""
        return await coordinator.plan(snapshot, scheduler)

    return router


def fleets(coordinator: Coordinator) -> APIRouter:
    router = APIRouter(tags=["Fleets"])

    @router.put(_FLEET)
    async def put_fleet(fleet: FleetId, spec: Annotated[FleetSpec, body(examples.FLEET)]) -> FleetStatus:
        """Creates a fleet, or replaces its sites and settings from the first slot not yet committed."""
        return await coordinator.put_fleet(fleet, spec)

    @router.get(_FLEET)
    async def get_fleet(fleet: FleetId) -> FleetStatus:
        return await coordinator.status(fleet)

    @router.get("/fleets")
    async def list_fleets() -> FleetList:
        return FleetList(fleets=await coordinator.store.fleets.ids())

    @router.put(_FLEET + "/weather")
    async def set_weather(fleet: FleetId, weather: Annotated[Weather, body(examples.WEATHER)]) -> Weather:
        """Holds until it is set again. A new fleet has clear air."""
        await coordinator.store.fleets.set_weather(fleet, weather)
        return weather

    @router.put(_FLEET + "/traffic")
    async def set_traffic(fleet: FleetId, traffic: Annotated[Traffic, body(examples.TRAFFIC)]) -> Traffic:
        """Current flows, which weight the sites. They hold until they are set again."""
        await coordinator.set_traffic(fleet, traffic)
        return traffic

    return router


def protocol(coordinator: Coordinator) -> APIRouter:
    router = APIRouter(tags=["Slot protocol"])

    @router.post(_DRONE + "/boots")
    async def boot(fleet: FleetId, drone: DroneId) -> Boot:
        """A boot number for a drone that has just started and keeps no counter of its own."""
        return Boot(boot=await coordinator.store.drones.next_boot(fleet, drone))

    @router.post(_DRONE + "/reports")
    async def report(
        fleet: FleetId, drone: DroneId, report: Annotated[Report, body(examples.REPORT)]
    ) -> ReportReply:
        """State in, leases out. Safe to repeat. A drone joins the fleet with its first report."""
        return await coordinator.report(fleet, drone, report)

    @router.post(_DRONE + "/uploads")
    async def upload(
        fleet: FleetId, drone: DroneId, upload: Annotated[Upload, body(examples.UPLOAD)]
    ) -> UploadReply:
        """What the drone sensed."""
        return await coordinator.upload(fleet, drone, upload)

    @router.post(_FLEET + "/step")
    async def step(fleet: FleetId, step: Annotated[Step | None, body(examples.STEP)] = None) -> Clock:
        """Moves a stepped fleet into its next slot, and decides the one after."""
        return await coordinator.step(fleet, step.slot if step else None)

    return router


def history(queries: Queries) -> APIRouter:
    router = APIRouter(tags=["Queries"])

    @router.get(_FLEET + "/schedules")
    async def list_schedules(fleet: FleetId, query: Annotated[ScheduleFilter, Query()]) -> SchedulePage:
        """Newest first. The newest is usually for the slot that has yet to begin."""
        return await queries.schedules(fleet, query)

    @router.get(_FLEET + "/drones")
    async def list_drones(fleet: FleetId) -> DroneList:
        return DroneList(drones=await queries.drones(fleet))

    @router.get(_DRONE + "/load")
    async def load_history(fleet: FleetId, drone: DroneId, period: Annotated[Period, Query()]) -> LoadPage:
        """Newest first, with the level commanded and the level really run."""
        return await queries.load(fleet, drone, period)

    @router.get(_FLEET + "/sites")
    async def list_sites(fleet: FleetId) -> SiteList:
        return SiteList(sites=await queries.sites(fleet))

    @router.get(_FLEET + "/sites/{site:path}/vehicles")
    async def vehicle_history(
        fleet: FleetId, site: SiteId, period: Annotated[Period, Query()]
    ) -> VehiclePage:
        """Newest first. A slot in which nobody saw the site is left out, not counted as 0."""
        return await queries.vehicles(fleet, site, period)

    return router


def removal(coordinator: Coordinator) -> APIRouter:
    router = APIRouter()

    @router.delete(_DRONE, status_code=204, tags=["Removing a drone"])
    async def remove_drone(fleet: FleetId, drone: DroneId) -> None:
        """For a drone that has left. If it reports again, it rejoins."""
        await coordinator.store.drones.remove(fleet, drone)

    @router.delete(_FLEET, status_code=204, tags=["Removing a fleet"])
    async def delete_fleet(fleet: FleetId) -> None:
        """Deletes the fleet with all its history."""
        await coordinator.delete_fleet(fleet)

    return router
