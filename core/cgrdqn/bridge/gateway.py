"""The bridge's side of the slot protocol: sends a batch of reports a slot, and can create the fleet."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from pydantic import BaseModel

from cgrdqn.bridge.registry import Registry
from cgrdqn.client.http import Connection, fleet_path
from cgrdqn.errors import ConflictError, NotFoundError
from cgrdqn.model.settings import Limits
from cgrdqn.protocol.fleets import (
    EARLIEST_START,
    LATEST_START,
    Clock,
    FleetSite,
    FleetSpec,
    FleetStatus,
    Step,
)
from cgrdqn.protocol.reports import BatchReply, Boot, HeardDrone, RelayedReply, RelayedReport, ReportBatch

_PATIENT_S = 30
_DEFAULT_SLOT_S = 2
_MIN_TIMEOUT_S = 0.5
_EQUINOX_NOON = datetime(2000, 3, 20, 12, tzinfo=UTC)
_SPARE_SLOTS = 3
"""How much longer than `silent_after_slots` to wait for a drone's id, in case reports are lost."""


@dataclass(frozen=True)
class NewFleet:
    """The fleet to create if it does not exist."""

    sites: tuple[FleetSite, ...] = ()
    """If empty, each drone's first fix becomes a site."""
    max_active: int | None = None
    slot_s: float | None = None

    def at_odds_with(self, spec: FleetSpec) -> str | None:
        """Return the first given option that differs from `spec`, if any."""
        if self.max_active not in (None, spec.limits.max_active):
            return "--max-active"
        if self.slot_s not in (None, spec.slot_s):
            return "--slot-s"
        return "--sites" if self.sites and self.sites != spec.sites else None


class _Heard(BaseModel):
    drones: list[HeardDrone]


class Gateway:
    def __init__(self, connection: Connection, fleet: str, registry: Registry, new: NewFleet | None) -> None:
        self.fleet_id, self._path = fleet, fleet_path(fleet)
        self.fleet: FleetStatus | None = None
        self.connection, self.registry, self._new = connection, registry, new
        self.away = False
        """Whether the last exchange failed. The service may be slow, so the next timeout is longer."""
        self._stepped = False
        self._sited: set[str] = set()
        self._boot: int | None = None
        self._seq, self._instance = 0, secrets.token_urlsafe(9)
        self._held: set[str] = set()
        self._refused: set[str] = set()
        self._waiting_since: dict[str, int] = {}
        """The slot in which each drone's id was first found to be another process's."""

    @property
    def slot_s(self) -> float:
        return self.fleet.spec.slot_s if self.fleet else (self._new or NewFleet()).slot_s or _DEFAULT_SLOT_S

    async def open(self, *, stepped: bool) -> None:
        self._stepped = stepped
        if not (await self._join() or self._new):
            raise NotFoundError(f"there is no fleet {self.fleet_id}. Add --create to make it")

    async def _join(self) -> bool:
        """Join the fleet as it stands, and return whether it exists."""
        try:
            fleet = await self.connection.call("GET", self._path, None, FleetStatus, _PATIENT_S)
        except NotFoundError:
            return False
        if self._stepped and not fleet.spec.stepped:
            raise ConflictError(
                f"fleet {self.fleet_id} follows the clock. Add --real-time, or --create one of another id"
            )
        if fleet.spec.stepped and not self._stepped:
            raise ConflictError(f"fleet {self.fleet_id} is stepped, so it suits only a log at full speed")
        if self._new:
            if option := self._new.at_odds_with(fleet.spec):
                raise ConflictError(f"fleet {self.fleet_id} exists, with another {option}. Use a new id")
            self.registry.tell(0, f"fleet {self.fleet_id} exists, and keeps its own sites and limits")
        heard = await self.connection.call("GET", f"{self._path}/drones", None, _Heard, _PATIENT_S)
        self.registry.take_over(heard.drones)
        self.fleet, self._new = fleet, None
        return True

    async def refresh(self) -> None:
        """Fetch the fleet again, since overrides may have changed its limits."""
        if self.fleet:
            self.fleet = await self.connection.call("GET", self._path, None, FleetStatus, self._timeout_s)

    async def make_fleet(self, logged_s: float | None = None) -> None:
        """Create the fleet once there is a site for it, and add a site as each later drone gets a fix.

        A stepped fleet starts at `logged_s`, so that a log is judged by the sun under which it was flown.
        """
        if not (new := self._new) or (new.sites and self.fleet):
            return
        sites = new.sites or tuple(
            FleetSite(id=aircraft.id, lat=fix.lat, lon=fix.lon)
            for aircraft in self.registry.by_system.values()
            if (fix := aircraft.telemetry.first_fix) and aircraft.id not in self._sited
        )
        if not sites or (not self.fleet and await self._join()):  # Someone may have made it meanwhile.
            return
        await self.refresh()
        if self.fleet:
            known = {site.id for site in self.fleet.spec.sites}
            added = (site for site in sites if site.id not in known)
            spec = self.fleet.spec.model_copy(update={"sites": (*self.fleet.spec.sites, *added)})
        else:
            limits = Limits(max_active=new.max_active)
            start = None if logged_s is None else self._start_of_replay(logged_s, sites[0])
            spec = FleetSpec(
                sites=sites, limits=limits, slot_s=self.slot_s, stepped=self._stepped, starts_at=start
            )
        self.fleet = await self.connection.call("PUT", self._path, spec, FleetStatus, _PATIENT_S)
        self._sited.update(site.id for site in sites)

    def _start_of_replay(self, logged_s: float, site: FleetSite) -> datetime:
        if EARLIEST_START.timestamp() <= logged_s <= LATEST_START.timestamp():
            return datetime.fromtimestamp(round(logged_s), UTC)
        self.registry.tell(0, "the log's times have no real date, so it is taken as flown at noon")
        return _EQUINOX_NOON - timedelta(hours=round(site.lon / 15))

    async def step(self) -> None:
        await self.connection.call("POST", f"{self._path}/step", Step(), Clock, _PATIENT_S)

    async def report(self, clock: Callable[[], float], *, leaving: bool = False) -> float | None:
        """Report every aircraft, hand out the leases, and return the seconds until the next report."""
        by_id = {aircraft.id: aircraft for aircraft in self.registry.by_system.values()}
        left_on = self.registry.limiter.left_on
        if not (self.fleet and (by_id or left_on)):
            return None
        if self._boot is None:
            path = f"{fleet_path(self.fleet_id, next(iter(by_id or left_on)))}/boots"
            self._boot = (await self.connection.call("POST", path, None, Boot, self._timeout_s)).boot
        self._seq += 1
        sent_s = clock()
        as_lost = {"boot": self._boot, "seq": self._seq, "lost": True, "lat": None, "lon": None}
        as_lost["confirmed_level"] = 0
        unsigned = (
            *(each.report(self._boot, self._seq, sent_s, leaving=leaving) for each in by_id.values()),
            *(RelayedReport(drone=name, **dict(last) | as_lost) for name, last in left_on.items()),
        )
        reports = tuple(report.model_copy(update={"instance": self._instance}) for report in unsigned)
        answer = await self.connection.call(
            "POST", f"{self._path}/reports", ReportBatch(reports=reports), BatchReply, self._timeout_s
        )
        now_s = clock()
        for refused in answer.refused:  # It gets no lease, and so stays off. The others fly on.
            if (drone := reports[refused.index].drone) not in self._refused:
                self._refused.add(drone)
                self.registry.tell(now_s, f"{drone}: the service refused its report: {refused.detail}")
        for reply in answer.replies:
            self._check_holder(reply, self.fleet.spec.limits, now_s)
            if reply.drone in by_id:
                by_id[reply.drone].accept_leases(reply, sent_s, now_s)
            elif reply.drone in left_on and any(lease.reason == "released" for lease in reply.leases):
                self.registry.limiter.release(reply.drone)
        return min((reply.next_report_in_ms / 1000 for reply in answer.replies), default=self.slot_s)

    def _check_holder(self, reply: RelayedReply, limits: Limits, now_s: float) -> None:
        """Raise if another live bridge has this drone, since the two would fight over its payload."""
        drone = reply.drone
        if not (reply.superseded or reply.contested):
            self._held.add(drone)
            self._waiting_since.pop(drone, None)
            return
        waited_slots = reply.slot - self._waiting_since.get(drone, reply.slot)
        if (
            reply.superseded and drone in self._held
        ) or waited_slots > limits.silent_after_slots + _SPARE_SLOTS:
            raise ConflictError(f"another bridge has started to report {drone}, so this one stops")
        if drone not in self._waiting_since:
            self._waiting_since[drone] = reply.slot
            self.registry.tell(
                now_s, f"{drone}: another process holds its id, so it is off until that falls silent"
            )

    @property
    def _timeout_s(self) -> float:
        return _PATIENT_S if self._stepped else max(_MIN_TIMEOUT_S, self.slot_s / 4) * (4 if self.away else 1)
