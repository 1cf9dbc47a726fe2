"""An offline simulation of the slot protocol, with its delay and its lost reports, leases and uploads."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace

import numpy as np

from cgrdqn.model.arrays import Bools, Ints
from cgrdqn.model.outcome import is_met, site_accuracy
from cgrdqn.protocol.reports import REPORT_ATTEMPTS
from cgrdqn.scheduling.delivery import NO_REPORT, Deliveries, with_trials
from cgrdqn.scheduling.estimation import Links, Reports, Situation, estimate
from cgrdqn.scheduling.scheduler import Scheduler
from cgrdqn.world.docks.airfield import Dispatch
from cgrdqn.world.docks.dispatcher import Dispatcher
from cgrdqn.world.scenario import Scenario
from cgrdqn.world.world import LEAD_IN_SLOTS, SlotResult, World


class Episode:
    """One simulated run. `state` is what the service would know of the next slot, and `step` runs it."""

    def __init__(
        self,
        scenario: Scenario,
        seed: int,
        tracks_from_s: float | None = None,
        dispatch: Dispatch = Dispatcher,
    ) -> None:
        self.world = World(scenario, seed, tracks_from_s, dispatch)
        placement, drones = self.world.placement, len(self.world.levels)
        self._reports = Reports(
            ids=placement.drone_ids,
            position=np.full((drones, 2), np.nan),
            sensors=placement.sensors,
            unit_power_w=placement.unit_power_w,
            battery_pct=np.full(drones, np.nan),
            history=np.full((drones, 2, 4), np.nan),
            uploads=np.zeros((drones, 2)),
            backlog=np.zeros(drones),
            lost=np.zeros(drones, np.bool_),
            latched_level=np.zeros(drones, np.int64),
        )
        self._links = Links.fresh(drones)
        self.uploads_sent = self.uploads_arrived = np.zeros(drones, np.int64)
        """(N,) running totals."""
        off = np.zeros(drones, np.int64)
        self._unmet_s = np.zeros(len(placement.sites))
        self._sites, self._confidence = self.world.sites(self._unmet_s), self.world.confidence
        for _ in range(LEAD_IN_SLOTS):
            self._run_slot(off, off)

    def fork(self) -> "Episode":
        """Return a copy with the same random draws ahead. Shallow is enough: no array changes in place."""
        twin = copy(self)
        twin.world = copy(self.world)
        twin.world.airfield = self.world.airfield and self.world.airfield.fork()
        return twin

    def step(self, commanded: Ints) -> SlotResult:
        commanded = with_trials(self.state, commanded)
        unmet = ~is_met(self.state, site_accuracy(self.state, commanded))
        self._unmet_s = (self._unmet_s + self.world.scenario.slot_s) * unmet
        return self._run_slot(commanded, commanded * self.answered)

    def _run_slot(self, commanded: Ints, leased: Ints) -> SlotResult:
        """Estimate the next slot's state from earlier reports, then upload, report and run this slot."""
        world, scenario = self.world, self.world.scenario
        if world.slot:
            self._links = self._links.updated(self._reports, self.deliveries, scenario.slot_s)
            sites = replace(self._sites, unmet_s=self._unmet_s)
            situation = Situation(world.slot + 1, scenario.slot_s, sites, self._confidence, scenario)
            self.state = estimate(self._reports, self._links, commanded, situation)
        self._sites, self._confidence = world.sites(self._unmet_s), world.confidence
        self._exchange(commanded, world.powered(leased))
        return world.run_slot(leased)

    def _exchange(self, commanded: Ints, levels: Ints) -> None:
        world, reports = self.world, self._reports
        loss, uploading = world.trouble.loss[:, None], levels * world.trouble.working
        resource = np.array(world.scenario.sensing.resource_by_level)
        rng = np.random.default_rng([world.seed, world.slot, 0])
        requests, replies = rng.random((2, len(levels), REPORT_ATTEMPTS)) >= loss
        self.heard: Bools = requests.any(axis=1)
        """(N,) the drones whose report arrived in the slot just run."""
        self.answered: Bools = (requests & replies).any(axis=1)
        """(N,) the drones that got a reply in that slot, and so hold a lease for the next."""

        self.delivered: Bools = (rng.random((len(levels), resource[-1])) >= loss) & (
            np.arange(resource[-1]) < resource[uploading, None]
        )
        """(N, top resource) which of that slot's uploads arrived."""
        # Without a report, the service knows of uploads up to the last one that arrived.
        last_arrived = (self.delivered * np.arange(1, resource[-1] + 1)).max(axis=1)
        known_sent = np.where(last_arrived > 0, self.uploads_sent + last_arrived, reports.uploads[:, 0])
        self.uploads_sent = self.uploads_sent + resource[uploading]
        self.uploads_arrived = self.uploads_arrived + self.delivered.sum(axis=1)
        known_sent = np.where(self.heard, self.uploads_sent, known_sent)

        heard, nobody = self.heard, np.zeros_like(self.heard)
        reported = np.where(heard, levels, NO_REPORT)
        excused = ~world.on_station if world.airfield else nobody
        self.deliveries: Deliveries = Deliveries(commanded, reported, last_arrived > 0, nobody, excused)
        """What the service would know of that slot."""
        entry = np.column_stack([np.full(len(heard), world.slot), world.load, world.velocity_m_s])
        history = np.stack([reports.history[:, 1], entry], axis=1)
        self._reports = replace(
            reports,
            position=np.where(heard[:, None], world.position, reports.position),
            battery_pct=np.where(heard, world.battery_pct, reports.battery_pct),
            history=np.where(heard[:, None, None], history, reports.history),
            uploads=np.column_stack([known_sent, known_sent - self.uploads_arrived]),
        )


def run_episode(scenario: Scenario, seed: int, scheduler: Scheduler) -> Iterator[SlotResult]:
    episode = Episode(scenario, seed)
    for _ in range(scenario.episode_slots):
        yield episode.step(scheduler.decide(episode.state))
