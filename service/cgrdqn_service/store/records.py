"""What one decision leaves for the next, and an entry of a drone's history."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_json

from cgrdqn.model.arrays import Ints
from cgrdqn.model.record import TrackRecord
from cgrdqn.protocol.reports import Report
from cgrdqn_service.tally import Tally
from cgrdqn_service.trouble import Trouble


class DroneMemory(NamedTuple):
    """A drone's last commanded level, and its `totals` and `recent` upload counts as in `Links`."""

    level: int = 0
    totals: tuple[float, float] = (0, 0)
    recent: tuple[float, float] = (0, 0)
    level_before: int = 0
    """In the slot before `level`'s."""
    most_granted_w: float = 0


class Memory(BaseModel):
    """What a decision leaves for the next. It is committed with the schedule, so any replica can carry on."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    slot: int = -1
    drones: dict[str, DroneMemory] = {}
    records: bytes = b""
    """The drones' packed `TrackRecord`, in the order of `drones`."""
    unmet_s: dict[str, float] = {}
    unended: list[Tally] = []
    """A tally for each slot that is scheduled but has not ended."""
    hour: Tally | None = None
    """The latest hour's summary so far."""
    ran_slot: int = -1
    ran: list[str] = []
    """The drones that really ran in `ran_slot`, the last slot closed, and so were warm in the next."""
    faults: dict[str, list[str]] = {}
    """Each faulty drone's kinds of fault, so that whichever replica decides next logs only the changes."""
    trouble: Trouble = Field(default_factory=Trouble)

    def commanded(self, drones: Sequence[str], slot: int) -> Ints:
        """Return (N,) the levels committed for `self.slot` or the slot before; 0 for any other slot."""
        known = (self.drones.get(drone, DroneMemory()) for drone in drones)
        levels = [(each.level, each.level_before) for each in known]
        ago = self.slot - slot
        return np.array([each[ago] if ago in (0, 1) else 0 for each in levels], np.int64)

    def track_record(self, drones: Sequence[str]) -> TrackRecord:
        """Return these drones' records, blank for any that is new."""
        table = np.array(TrackRecord.blank(len(drones)))
        if self.records:
            stored, place = (
                np.array(TrackRecord.unpack(self.records)),
                {name: n for n, name in enumerate(self.drones)},
            )
            places = np.array([place.get(drone, -1) for drone in drones], np.int64)
            table[:, places >= 0] = stored[:, places[places >= 0]]
        return TrackRecord(*table)


class HistoryEntry(NamedTuple):
    slot: int
    load: float | None
    north_m_s: float
    east_m_s: float
    battery_pct: float | None
    level: int
    commanded: int
    lat: float | None = None
    lon: float | None = None
    """Kept only if `level` is above 0 or the drone flies sorties, as nothing needs any other position."""
    confirmed: int | None = None
    """From a bridge: the level at which it is confirmed to sense, if that is under `level`."""
    is_excused: bool = False
    """Its sortie had it away from its station, or about to leave, so it did not have to sense."""

    @property
    def is_astray(self) -> bool:
        """Whether it did not do as it was told."""
        return self.level > self.commanded or (self.level < self.commanded and not self.is_excused)

    @property
    def sensing_level(self) -> int:
        return self.level if self.confirmed is None else self.confirmed

    @staticmethod
    def report_fields(report: Report) -> bytes:
        """Return the entry as JSON without brackets. report.lua adds `slot`, and puts `commanded` for #."""
        fields = [report.load, report.north_m_s, report.east_m_s, report.battery_pct, report.level]
        is_short = report.confirmed_level is not None and report.confirmed_level < report.level
        if (is_excused := report.phase not in (None, "on_station")) or is_short:
            rest = [
                report.lat,
                report.lon,
                report.confirmed_level if is_short else None,
                *[True] * is_excused,
            ]
            return b"%b,#,%b" % (to_json(fields)[1:-1], to_json(rest)[1:-1])
        if not (report.level or report.phase) or report.lat is None or report.lon is None:
            return b"%b,#" % to_json(fields)[1:-1]
        return b"%b,#,%.6f,%.6f" % (to_json(fields)[1:-1], report.lat, report.lon)
