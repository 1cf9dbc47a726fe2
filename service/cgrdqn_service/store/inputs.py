"""A decision's inputs, packed so that it can be replayed exactly.

An entry is a line of JSON, then each column's bytes, compressed. The line gives the entry's version.
A later version appends its own columns, and gives `Drones` defaults for entries that lack them.
"""

import zlib
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from cgrdqn.errors import ConflictError
from cgrdqn.model.record import TrackRecord
from cgrdqn.model.settings import Rules
from cgrdqn.model.state import Drones, FleetState, Sites
from cgrdqn.protocol.schedule import Order

VERSION = 2
"""Version 2 ends with the drones' track records."""
_DRONE_COLUMNS = {
    "position": np.dtype("(2,)<f8"),
    "velocity_m_s": np.dtype("(2,)<f8"),
    "sensors": np.dtype("(2,)?"),
    "unit_power_w": np.dtype("<f8"),
    "battery_pct": np.dtype("<f8"),
    "load": np.dtype("<f8"),
    "load_trend": np.dtype("<f8"),
    "delivery": np.dtype("<f8"),
    "delivery_evidence": np.dtype("<f8"),
    "level": np.dtype("<i8"),
    "silent": np.dtype("?"),
}
"""Each column's name and NumPy type, in the order stored."""
_SITE_COLUMNS = {"position": np.dtype("(2,)<f8"), "weight": np.dtype("<f8"), "unmet_s": np.dtype("<f8")}


class _Head(BaseModel):
    version: int = 1
    """Entries from release 0.2 do not state it."""
    slot: int
    """Makes each entry unique. Two slots may have the same state, and a sorted set would keep one."""
    drones: tuple[str, ...]
    sites: tuple[str, ...]
    confidence: list[float]
    rules: Rules
    orders: dict[str, Order]


class Inputs(NamedTuple):
    state: FleetState
    orders: dict[str, Order]

    def pack(self, slot: int) -> bytes:
        state = self.state
        head = _Head(
            version=VERSION,
            slot=slot,
            drones=state.drones.ids,
            sites=state.sites.ids,
            confidence=state.confidence.tolist(),
            rules=state.rules,
            orders=self.orders,
        )
        columns = (
            getattr(table, name).astype(kind.base).tobytes()
            for table, kinds in ((state.drones, _DRONE_COLUMNS), (state.sites, _SITE_COLUMNS))
            for name, kind in kinds.items()
        )
        return zlib.compress(
            b"".join([head.model_dump_json().encode(), b"\n", *columns, state.drones.record.pack()]), level=1
        )

    @staticmethod
    def unpack(packed: bytes) -> "Inputs":
        line, rest = zlib.decompress(packed).split(b"\n", 1)
        head, offset, tables = _Head.model_validate_json(line), 0, []
        if head.version > VERSION:
            raise ConflictError(
                f"slot {head.slot} was decided by a later release, so this one cannot read it"
            )
        for count, kinds in (
            (len(head.drones), _DRONE_COLUMNS),
            (len(head.sites), _SITE_COLUMNS),
        ):
            columns = {}
            for name, kind in kinds.items():
                columns[name] = np.frombuffer(rest, kind, count, offset).copy()
                offset += columns[name].nbytes
            tables.append(columns)
        record = (
            TrackRecord.unpack(rest[offset:]) if head.version >= 2 else TrackRecord.blank(len(head.drones))
        )
        drones, sites = Drones(head.drones, **tables[0], record=record), Sites(head.sites, **tables[1])
        return Inputs(FleetState(drones, sites, np.array(head.confidence), head.rules), head.orders)
