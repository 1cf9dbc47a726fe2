"""Planning from a snapshot, and managing fleets with their weather and traffic."""

from typing import Annotated

from fastapi import APIRouter

from cgrdqn.model.settings import Weather
from cgrdqn.protocol.answers import FleetList
from cgrdqn.protocol.counting.legs import LegsChange, LegsSet
from cgrdqn.protocol.fleets import FleetSpec, FleetStatus, Traffic, WeatherReport
from cgrdqn.protocol.schedule import Schedule
from cgrdqn.scheduling.snapshot import Snapshot
from cgrdqn_service.api import examples
from cgrdqn_service.api.examples import example
from cgrdqn_service.api.guard import Caller, allow
from cgrdqn_service.api.routes import DRONE, FLEET, READERS, DroneInPath, FleetInPath, SiteInPath
from cgrdqn_service.control.legs import set_legs
from cgrdqn_service.replica import Replica


def add_routes(router: APIRouter, replica: Replica) -> None:
    fleets = replica.fleets

    @router.post("/v1/plan", tags=["Planning"])
    @allow(*READERS)
    async def plan(
        snapshot: Annotated[Snapshot, example(examples.SNAPSHOT)], scheduler: str = "cgr-dqn"
    ) -> Schedule:
        """Return a schedule for a snapshot. Nothing is stored."""
        return await fleets.plan(snapshot, scheduler)

    @router.put(FLEET, tags=["Fleets"])
    @allow()
    async def put_fleet(
        fleet: FleetInPath, spec: Annotated[FleetSpec, example(examples.FLEET)], by: Caller
    ) -> FleetStatus:
        """Create a fleet, or replace its sites and settings from the first slot not yet committed."""
        return await fleets.put_fleet(fleet, spec, by)

    @router.get(FLEET, tags=["Fleets"])
    @allow(*READERS, "gateway")
    async def get_fleet(fleet: FleetInPath) -> FleetStatus:
        return await fleets.status(fleet)

    @router.get("/v1/fleets", tags=["Fleets"])
    @allow(*READERS)
    async def list_fleets() -> FleetList:
        return FleetList(fleets=await replica.store.fleets.ids())

    @router.put(FLEET + "/weather", tags=["Fleets"])
    @allow("operator", "gateway")
    async def set_weather(
        fleet: FleetInPath, weather: Annotated[WeatherReport, example(examples.WEATHER)]
    ) -> Weather:
        """Set the weather, which holds until it is set again. A new fleet has clear air."""
        return await fleets.set_weather(fleet, weather)

    @router.put(FLEET + "/traffic", tags=["Fleets"])
    @allow("operator", "gateway")
    async def set_traffic(
        fleet: FleetInPath, traffic: Annotated[Traffic, example(examples.TRAFFIC)]
    ) -> Traffic:
        """Set the current flows, which weight the sites. They hold until they are set again."""
        await fleets.set_traffic(fleet, traffic)
        return traffic

    @router.put(FLEET + "/sites/{site:path}/legs", tags=["Fleets"])
    @allow("operator")
    async def set_site_legs(
        fleet: FleetInPath,
        site: SiteInPath,
        change: Annotated[LegsChange, example(examples.LEGS)],
        by: Caller,
    ) -> LegsSet:
        """Replace one site's legs. The last 15 minutes are recounted with its next watch, and no others."""
        return await set_legs(replica.store, fleet, site, change, by)

    @router.delete(DRONE, status_code=204, tags=["Removing a drone"])
    @allow("operator")
    async def remove_drone(fleet: FleetInPath, drone: DroneInPath, by: Caller) -> None:
        """Remove a drone that has left. If it reports again, it rejoins."""
        await fleets.remove_drone(fleet, drone, by)

    @router.delete(FLEET, status_code=204, tags=["Removing a fleet"])
    @allow()
    async def delete_fleet(fleet: FleetInPath, by: Caller) -> None:
        """Delete the fleet and its history. Its audit log and its archive stay."""
        await fleets.delete_fleet(fleet, by)
