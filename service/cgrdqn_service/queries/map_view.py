"""One slot of a fleet, put together for the console's map."""

import math
from collections.abc import Iterable

import numpy as np

from cgrdqn.model.outcome import contributions
from cgrdqn.model.settings import MODALITIES, TOP_LEVEL
from cgrdqn.model.state import FleetState
from cgrdqn.protocol.answers import SlotSchedule
from cgrdqn.protocol.views import Bridged, Cover, Decided, DroneView, SiteView, View
from cgrdqn_service.faults import described, faults_of
from cgrdqn_service.fleet import Drone, Fleet
from cgrdqn_service.job_queue import JobQueue
from cgrdqn_service.queries.event_words import of_spell
from cgrdqn_service.queries.periods import Moment
from cgrdqn_service.store import Store
from cgrdqn_service.store.fleets import WholeFleet
from cgrdqn_service.store.history import Span
from cgrdqn_service.store.inputs import Inputs
from cgrdqn_service.store.records import HistoryEntry
from cgrdqn_service.tally import Achievement

_MAX_COVER = 12
_MIN_COVER_ACCURACY = 0.05
"""A drone is listed as covering a site only if, alone and at the top level, it gives this accuracy."""


async def view(store: Store, queue: JobQueue, fleet_id: str, moment: Moment) -> View:
    fleet, history = await store.fleets.get(fleet_id), store.history
    slot = fleet.clock.slot if moment == Moment() else moment.slot_in(fleet)
    schedules = await history.schedules(fleet_id, Span.only(slot))
    inputs = await history.inputs(fleet_id, Span.only(slot))
    found, is_now = await queue.run(lambda: _from_decision(schedules, inputs)), slot >= fleet.clock.slot
    whole = await store.fleets.get_whole(fleet_id) if is_now else None
    heard, faults = (whole.drones, whole.flags) if whole else ([], {})
    achieved = None
    if found:
        schedule, state, sites, drones = found
        faults = faults_of(state.drones.ids, state.drones.record, faults)
        latest = Span(1, min(slot, fleet.clock.slot - 2), slot)
        achieved = _add_achieved(sites, await history.achievements(fleet_id, latest))
    else:
        sites = [SiteView(id=site.id, lat=site.lat, lon=site.lon) for site in fleet.spec.sites]
        drones = [_unscheduled(fleet, drone) for drone in heard]

    lately = Span(1, slot - 1, slot)
    _add_reports(drones, await history.load(fleet_id, [drone.id for drone in drones], lately))
    traffic = await history.traffic(fleet_id, [s.id for s in sites], Span(1, last=slot))
    names = {site.id: site.name for site in fleet.spec.sites}
    for site, figures in zip(sites, traffic, strict=True):
        site.name, site.traffic = names.get(site.id), figures[0] if figures else None
    _mark_recharging(fleet, drones)
    _add_bridged(drones, heard)
    _place_docked(drones, heard)
    drones += _expected(fleet, drones) if found or is_now else []
    drones += map(_only_flagged, sorted(faults.keys() - {drone.id for drone in drones}))
    for drone in drones:
        drone.faults = described(faults, drone.id)
    if whole:
        _add_trouble(drones, whole)
    return View(
        slot=slot,
        starts_at=fleet.clock.start_of(slot),
        decided=Decided.model_validate(schedule, from_attributes=True) if found else None,
        achieved_slot=achieved.slot if achieved else None,
        achieved_accuracy=achieved.accuracy if achieved else None,
        limits=state.rules.limits if found else fleet.limits_in(slot),
        sites=sites,
        drones=drones,
        clock=fleet.clock.as_reply,
        slot_ms=fleet.clock.slot_ms,
        oldest_slot=min(
            fleet.clock.slot, max(await history.first_scheduled(fleet_id), fleet.oldest_schedule_slot)
        ),
        stepped=fleet.spec.stepped,
        timezone=fleet.definition.zone.key,
        simulated=fleet.spec.simulated,
        has_docks=bool(fleet.spec.docks),
        weather=fleet.weather_in(fleet.clock.slot),
        weather_observed_at=fleet.reported_weather.observed_at,
        weather_stale=fleet.has_stale_weather,
        overrides=fleet.unended_overrides,
    )


def _from_decision(
    schedules: Iterable[SlotSchedule], inputs: Iterable[Inputs]
) -> tuple[SlotSchedule, FleetState, list[SiteView], list[DroneView]] | None:
    for schedule, (state, _) in zip(schedules, inputs, strict=False):
        return schedule, state, _sites(schedule, state), _drones(schedule, state)
    return None


def _sites(schedule: SlotSchedule, state: FleetState) -> list[SiteView]:
    sites = [
        SiteView(lat=lat, lon=lon, weight=weight, **dict(result))
        for result, (lat, lon), weight in zip(
            schedule.sites, state.sites.position.tolist(), state.sites.weight.tolist(), strict=True
        )
    ]
    coverage, levels = state.coverage, np.array([command.level for command in schedule.commands], np.int64)
    own = levels[coverage.drone]
    gain = contributions(state, levels)[np.arange(len(own)), np.where(own > 0, own, TOP_LEVEL)]
    alone = coverage.quality[:, TOP_LEVEL] @ state.omega
    ranked = np.lexsort((-gain, own == 0))
    for pair in ranked[alone[ranked] >= _MIN_COVER_ACCURACY].tolist():
        if len(cover := sites[coverage.site[pair]].cover) < _MAX_COVER:
            drone, distance_m = state.drones.ids[coverage.drone[pair]], round(coverage.distance_m[pair])
            cover.append(Cover(drone=drone, distance_m=distance_m, gain=round(gain[pair], 3)))
    return sites


def _drones(schedule: SlotSchedule, state: FleetState) -> list[DroneView]:
    drones = state.drones
    return [
        DroneView(
            id=command.drone,
            lat=_rounded_or_none(drones.position[n, 0], 6),
            lon=_rounded_or_none(drones.position[n, 1], 6),
            level=command.level,
            reason=command.reason,
            detail=command.detail,
            silent=bool(drones.silent[n]),
            battery_pct=_rounded_or_none(drones.battery_pct[n], 1),
            delivery=_rounded_or_none(drones.delivery[n], 3),
            sensors=[modality for modality, has in zip(MODALITIES, drones.sensors[n], strict=True) if has],
            footprint_m=state.sigma_m[drones.sensors[n]].max(),
        )
        for n, command in enumerate(schedule.commands)
    ]


def _unscheduled(fleet: Fleet, drone: Drone) -> DroneView:
    return DroneView(
        id=drone.id,
        reason="no_schedule",
        detail="this slot has no schedule",
        silent=fleet.is_silent(drone),
        **drone.report.model_dump(include={"lat", "lon", "battery_pct", "sensors"}),
    )


def _expected(fleet: Fleet, heard: list[DroneView]) -> list[DroneView]:
    """Return the drones that the spec lists but that have not reported."""
    ids = {drone.id for drone in heard}
    return [
        DroneView(
            **dict(drone), reason="not_heard", detail="it is expected, and has not reported", silent=True
        )
        for drone in fleet.spec.drones
        if drone.id not in ids
    ]


def _only_flagged(name: str) -> DroneView:
    return DroneView(
        id=name, lat=None, lon=None, reason="not_heard", detail="it has not reported", silent=True
    )


def _add_achieved(sites: list[SiteView], achievements: Iterable[Achievement]) -> Achievement | None:
    """Add a slot's achieved figures, and return them, unless they are of other sites."""
    for achievement in achievements:
        if figures := achievement.by_site([site.id for site in sites]):
            for site, figure in zip(sites, figures, strict=True):
                site.achieved_accuracy, site.achieved_met = figure.accuracy, figure.met
            return achievement
    return None


def _add_reports(drones: list[DroneView], histories: list[list[HistoryEntry]]) -> None:
    for drone, entries in zip(drones, histories, strict=True):
        for entry in entries:
            drone.reported_level, drone.astray = entry.level, entry.is_astray
            drone.reported_slot, drone.commanded_level, drone.load = entry.slot, entry.commanded, entry.load
            if drone.reason in ("docked", "in_transit"):  # The scheduler was given no position for it.
                drone.lat, drone.lon = entry.lat, entry.lon


def _mark_recharging(fleet: Fleet, drones: list[DroneView]) -> None:
    stations = {drone.id: (drone.lat, drone.lon) for drone in fleet.spec.drones}
    for drone in drones:
        if drone.reason == "low_battery" and drone.lat is None:
            drone.recharging = True
            drone.lat, drone.lon = stations.get(drone.id, (None, None))


def _add_trouble(drones: list[DroneView], whole: WholeFleet) -> None:
    """Add each drone's latest trouble, if that goes on or ended in the last minute."""
    spells = sorted(whole.memory.trouble.spells, key=lambda spell: spell.last_slot)
    latest = {spell.subject: spell for spell in spells if spell.kind.startswith("drone_")}
    for drone in drones:
        if spell := latest.get(drone.id):
            drone.trouble = of_spell(spell, whole.fleet.clock, {})


def _add_bridged(drones: list[DroneView], heard: list[Drone]) -> None:
    """Add the link and payload status of each aircraft that reports through the bridge."""
    reports = {drone.id: drone.report for drone in heard if drone.report.lost is not None}
    for drone in drones:
        if report := reports.get(drone.id):
            drone.bridged = Bridged.model_validate(report, from_attributes=True)


def _place_docked(drones: list[DroneView], heard: list[Drone]) -> None:
    """Put each docked drone that has stopped reporting where it last was."""
    reports = {drone.id: drone.report for drone in heard if drone.report.phase == "docked"}
    for drone in drones:
        if drone.lat is None and (report := reports.get(drone.id)):
            drone.lat, drone.lon = report.lat, report.lon


def _rounded_or_none(value: float, digits: int) -> float | None:
    return None if math.isnan(value) else round(float(value), digits)
