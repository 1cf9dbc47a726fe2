"""What one decision leaves for the next, and an entry of a drone's history."""

from typing import NamedTuple

from pydantic import BaseModel
from pydantic_core import to_json

from cgrdqn.protocol.reports import Report
from cgrdqn_service.tally import Tally


class DroneMemory(NamedTuple):
    """A drone's last commanded level, and its `totals` and `recent` upload counts as in `Links`."""

    level: int = 0
    totals: tuple[float, float] = (0, 0)
    recent: tuple[float, float] = (0, 0)


class Memory(BaseModel):
    """What a decision leaves for the next. It is committed with the schedule, so any replica can carry on."""

    slot: int = -1
    drones: dict[str, DroneMemory] = {}
    unmet_s: dict[str, float] = {}
    unended: list[Tally] = []
    """A tally for each slot that is scheduled but has not ended."""
    hour: Tally | None = None
    """The latest hour's summary so far."""


class HistoryEntry(NamedTuple):
    slot: int
    load: float | None
    north_m_s: float
    east_m_s: float
    battery_pct: float | None
    level: int
    commanded: int

    @staticmethod
    def report_fields(report: Report) -> bytes:
        """Return the report's fields as JSON without brackets. report.lua adds `slot` and `commanded`."""
        fields = [report.load, report.north_m_s, report.east_m_s, report.battery_pct, report.level]
        return to_json(fields)[1:-1]
