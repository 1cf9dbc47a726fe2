"""The spec under which a world's fleet is registered."""

import time
from datetime import UTC, datetime
from statistics import fmean
from typing import Any

from cgrdqn.protocol import fleets
from cgrdqn.protocol.counting.counts import BIN_S
from cgrdqn.world.world import World
from cgrdqn_drones.docked.survey_time import moved_spec


def fleet_spec(world: World, scheduler: str, stepped: bool, *, raw: bool = False) -> fleets.FleetSpec:
    scenario, placement = world.scenario, world.placement
    usual = ({"traffic_vph": fmean(site.hourly_vph)} if site.hourly_vph else {} for site in placement.sites)
    stations = zip(placement.drone_ids, placement.station.tolist(), strict=True)
    return fleets.FleetSpec(
        sites=tuple(
            fleets.FleetSite(**site.model_dump(include={*fleets.FleetSite.model_fields}) | flow)
            for site, flow in zip(placement.sites, usual, strict=True)
        ),
        drones=tuple(fleets.FleetDrone(id=name, lat=lat, lon=lon) for name, (lat, lon) in stations),
        limits=scenario.limits,
        sensing=scenario.sensing,
        reward=scenario.reward,
        confidence=scenario.confidence,
        slot_s=scenario.slot_s,
        scheduler=scheduler,
        stepped=stepped,
        hover_power_w=scenario.airframe.hover_power_w,
        # Adapt only to real detectors' scores. A simulated confidence is a probability of detection.
        perception=fleets.Perception(adapt_confidence=raw),
        simulated=True,
        **_survey_keys(world),
    )


def spec_to_fly(world: World, scheduler: str, stepped: bool, *, raw: bool) -> fleets.FleetSpec:
    """Return the spec for a run that begins now. A survey is moved to the run's time, if that differs."""
    spec, starts_at = fleet_spec(world, scheduler, stepped, raw=raw), start_of_run(world, stepped)
    if (own := survey_time(world)) and own != starts_at:
        spec = moved_spec(spec, own, starts_at)
    return spec.model_copy(update={"starts_at": starts_at}) if stepped else spec


def start_of_run(world: World, stepped: bool) -> datetime:
    """Return the fleet's time when a run begins. A stepped survey keeps its own, if a fleet can have it."""
    if not stepped:
        return datetime.now(UTC)
    if (own := survey_time(world)) and fleets.EARLIEST_START <= own <= fleets.LATEST_START:
        return own
    # Traffic is counted by the minute and the bin, which must fall alike in every run.
    return datetime.fromtimestamp(time.time() // BIN_S * BIN_S, UTC)


def survey_time(world: World) -> datetime | None:
    """Return the moment that a docked world has reached, or None if it has no docks."""
    return datetime.fromtimestamp(world.airfield.now_s, UTC) if world.airfield else None


def _survey_keys(world: World) -> dict[str, Any]:
    if not world.airfield:
        return {}
    problem = world.airfield.problem
    return {
        "survey": problem.survey.model_copy(update={"timezone": problem.timezone}),
        "timezone": problem.timezone,
        "docks": problem.docks,
        "airframe": problem.airframe,
        "zones": problem.zones,
    }
