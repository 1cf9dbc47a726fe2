"""Prometheus metrics. A fleet's come from the store, so every replica gives the same ones."""

from collections.abc import Iterator
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric

from cgrdqn.errors import UnavailableError
from cgrdqn.protocol.faults import FAULT_WORDS
from cgrdqn_service.sortie_metrics import FLEET_GAUGES, SortieMetrics
from cgrdqn_service.store import Store
from cgrdqn_service.store.fleets import Vitals
from cgrdqn_service.store.flying.records import SortieVitals

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.75, 1, 2.5, 10)
_GAUGES = {
    "drones": ("drones", "Drones in the fleet"),
    "silent_drones": ("silent_drones", "Drones that have not reported lately"),
    "active_drones": ("active_drones", "Drones commanded on"),
    "max_active": ("max_active_drones", "K, the most drones that may be on"),
    "power_w": ("power_watts", "Sensing power commanded"),
    "max_power_w": ("max_power_watts", "The cap on sensing power"),
    "sites": ("sites", "Watched sites"),
    "achieved_unmet_sites": ("unmet_sites", "Sites unmet in the last ended slot, by what ran and arrived"),
    "achieved_accuracy": ("accuracy_ratio", "That slot's modelled accuracy, weighted over the sites"),
    "planned_unmet_sites": ("planned_unmet_sites", "Sites that the last schedule expects to be unmet"),
    "planned_accuracy": ("planned_accuracy_ratio", "The accuracy that it expects, weighted over the sites"),
    "overrides": ("overrides", "Overrides in force"),
    "weather_stale": ("weather_stale", "Whether the last weather report is over 90 minutes old"),
}
_ARCHIVE_GAUGES = {
    "up": "Whether this replica can move rows to the archive",
    "backlog_rows": "Rows that wait in Redis for the archive",
    "backlog_seconds": "The longest that a fleet's waiting rows have gone without being drained",
}
_COUNTERS = {
    "slots": "Slots that got a schedule",
    "missed_slots": "Slots that began with no schedule",
    "late_slots": "Schedules committed after drones had begun to ask for them",
    "fallbacks": "Slots in which margin stood in for the fleet's scheduler",
}


class Metrics:
    def __init__(self, store: Store) -> None:
        self._store, self._own = store, CollectorRegistry()
        ProcessCollector(registry=self._own)
        requests = Histogram(
            "cgrdqn_request_seconds",
            "Time to answer",
            ["route", "status"],
            buckets=_SECONDS,
            registry=self._own,
        )
        self._requests = cache(requests.labels)
        self._decisions = Counter(
            "cgrdqn_decisions",
            "Decisions by this replica, by the store's verdict",
            ["verdict"],
            registry=self._own,
        )
        self._deciding = Histogram(
            "cgrdqn_decision_seconds",
            "From claiming a slot to its commit",
            buckets=_SECONDS,
            registry=self._own,
        )

        self._clock_offset = Gauge(
            "cgrdqn_store_clock_offset_seconds",
            "How far Redis's clock is ahead of the service's time",
            registry=self._own,
        )
        self._queued = Gauge("cgrdqn_queued_frames", "Raw frames waiting", ["modality"], registry=self._own)
        self._workers = Gauge(
            "cgrdqn_workers", "Perception workers running", ["modality"], registry=self._own
        )
        self._watches = Counter(
            "cgrdqn_watches", "Watches that came to this replica", ["outcome"], registry=self._own
        )
        self._counting = Histogram(
            "cgrdqn_count_seconds", "Time to recount one site", buckets=_SECONDS, registry=self._own
        )
        self._count_failures = Counter(
            "cgrdqn_count_failures", "Minutes whose tracks could not be counted", registry=self._own
        )
        self._count_delay = Gauge(
            "cgrdqn_count_delay_seconds",
            "How long the site that this replica last counted had been due",
            registry=self._own,
        )
        self.sorties = SortieMetrics(self._own)
        self._archive_up, self._backlog_rows, self._backlog_s = (
            Gauge(f"cgrdqn_archive_{name}", meaning, registry=self._own)
            for name, meaning in _ARCHIVE_GAUGES.items()
        )

    def took_watches(self, kept: int, others: int) -> None:
        self._watches.labels("kept").inc(kept)
        self._watches.labels("not_kept").inc(others)

    def counted(self, seconds: float, delay_s: float, failures: int) -> None:
        self._counting.observe(seconds)
        self._count_delay.set(delay_s)
        self._count_failures.inc(failures)

    def answered(self, route: str, status: int, seconds: float) -> None:
        self._requests(route, status).observe(seconds)

    def decided(self, verdict: str, seconds: float) -> None:
        self._decisions.labels(verdict).inc()
        self._deciding.observe(seconds)

    async def exposition(self, replica: str, policy: str, is_archive_up: bool) -> bytes:
        """Return every metric in Prometheus's text format, without the fleets' if the store is away."""
        try:
            await self._store.connection.ping()
            fleets = await self._store.fleets.vitals()
            docked = await self._store.sorties.vitals(fleets.keys())
            for gauge, counts in (
                (self._queued, await self._store.frames.queued()),
                (self._workers, await self._store.frames.workers()),
            ):
                for modality, count in counts.items():
                    gauge.labels(modality).set(count)
            backlog = await self._store.outbox.backlog()
            self._backlog_rows.set(backlog.rows)
            self._backlog_s.set(backlog.waited_s)
        except UnavailableError:
            fleets, docked = None, {}
        self._archive_up.set(is_archive_up)
        if setting := self._store.connection.clock.setting:
            self._clock_offset.set(-setting.offset_ms / 1000)
        return generate_latest(self._own) + generate_latest(_Scrape(replica, policy, fleets, docked))


class _Scrape:
    def __init__(
        self, replica: str, policy: str, fleets: dict[str, Vitals] | None, docked: dict[str, SortieVitals]
    ) -> None:
        self._identity, self._fleets, self._docked = {"replica": replica, "policy": policy}, fleets, docked

    def collect(self) -> Iterator[Metric]:
        yield InfoMetricFamily(
            "cgrdqn_replica", "This replica, and the policy that it decides with", self._identity
        )
        yield GaugeMetricFamily("cgrdqn_store_up", "Whether the store takes writes", self._fleets is not None)
        families: dict[str, GaugeMetricFamily | CounterMetricFamily] = {}
        for field, (name, meaning) in _GAUGES.items():
            families[field] = GaugeMetricFamily(f"cgrdqn_fleet_{name}", meaning, labels=["fleet"])
        for field, meaning in _COUNTERS.items():
            families[field] = CounterMetricFamily(f"cgrdqn_fleet_{field}", meaning, labels=["fleet"])
        faulty = GaugeMetricFamily(
            "cgrdqn_fleet_faulty_drones", "Drones with each kind of fault", labels=["fleet", "kind"]
        )
        for fleet, (health, late_slots, slots_behind, is_scheduled) in (self._fleets or {}).items():
            values = dict(health, late_slots=late_slots, missed_slots=health.missed_slots + slots_behind)
            if not is_scheduled:
                values |= {"active_drones": 0, "power_w": 0}
            if slots_behind > 1:  # The last ended slot had no schedule, so every drone was off.
                values |= {"achieved_unmet_sites": health.sites, "achieved_accuracy": 0}
            for field, family in families.items():
                if values[field] is not None:
                    family.add_metric([fleet], values[field])
            for kind in FAULT_WORDS:
                faulty.add_metric([fleet, kind], health.faults.get(kind, 0))
        yield from (*families.values(), faulty)
        for name, meaning in FLEET_GAUGES.items():
            gauge = GaugeMetricFamily(f"cgrdqn_fleet_{name}", meaning, labels=["fleet"])
            for fleet, vitals in self._docked.items():
                gauge.add_metric([fleet], getattr(vitals, name))
            yield gauge
