"""One replica's metrics of sorties, and the meanings of each docked fleet's."""

from collections.abc import Iterable

from prometheus_client import CollectorRegistry, Counter, Histogram

FLEET_GAUGES = {
    "airborne_drones": "Drones that are in the air, or may be",
    "unreleased_sorties": "Planned sorties that await a release",
    "coming_gap_seconds": "Site-time that the plan expects to leave unwatched",
    "wind_unknown": "Whether the wind is unknown or over 90 minutes old",
    "plan_checked_timestamp_seconds": "When the plan was last checked",
}
_SECONDS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 120)


class SortieMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"cgrdqn_{name}", meaning, labels, registry=registry)

        self._leave = counter("leave_requests", "Requests for leave to launch: given, or why not", "outcome")
        self._landed = counter(
            "landed_sorties", "Sorties flown: as planned, or why they ended early", "ending"
        )
        self._replans = counter("replans", "Plans made again, by each reason", "reason")
        self.failures = counter("plan_failures", "Repairs of a plan that failed")
        self._repairing = Histogram(
            "cgrdqn_repair_seconds", "Time to check and repair a plan", buckets=_SECONDS, registry=registry
        )

    def asked_leave(self, outcome: str) -> None:
        self._leave.labels(outcome).inc()

    def landed(self, early: str | None) -> None:
        self._landed.labels(early or "as_planned").inc()

    def repaired(self, seconds: float, reasons: Iterable[str]) -> None:
        self._repairing.observe(seconds)
        for reason in reasons:
            self._replans.labels(reason).inc()
