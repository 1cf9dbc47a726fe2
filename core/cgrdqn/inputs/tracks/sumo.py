"""SUMO's floating car data (--fcd-output) as XML, read as a stream."""

from array import array
from io import BufferedIOBase
from math import isnan, nan
from typing import NoReturn
from xml.parsers import expat

import numpy as np

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables.cells import quoted
from cgrdqn.inputs.tables.longitudes import wrapped
from cgrdqn.inputs.tracks.samples import MAX_SAMPLES, Samples
from cgrdqn.model.arrays import Floats, Ints

MAX_BYTES = 1_000_000_000
_CHUNK_BYTES = 1_000_000
_MAX_IDLE_BYTES = 20_000_000
_MAX_DEPTH = 20
_SLOWEST_IN_METRES = 0.005
"""Units a second. In degrees that is over 500 m/s, and in metres it is standing still."""


def read_sumo(file: BufferedIOBase, stored_bytes: int) -> Samples:
    collector = _Collector()
    try:
        size = 0
        while chunk := file.read(_CHUNK_BYTES):
            size += len(chunk)
            if max(size, stored_bytes) > MAX_BYTES:
                raise InputError(f"it is over the limit of {MAX_BYTES // 10**9} GB; record a shorter time")
            if size - collector.last_sample_byte > _MAX_IDLE_BYTES:
                raise InputError(f"it goes on for {_MAX_IDLE_BYTES // 10**6} MB without a vehicle")
            collector.parser.Parse(chunk)
        collector.parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise InputError(f"it is not whole SUMO FCD XML ({error})") from None
    except (LookupError, ValueError):
        raise InputError("its XML declaration names an encoding that cannot be read; use UTF-8") from None
    return collector.samples()


class _Collector:
    def __init__(self) -> None:
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end
        self.parser.StartDoctypeDeclHandler = self._refuse_doctype
        self.last_sample_byte = self._depth = 0
        self._time_s = nan
        self._steps_s: tuple[float, ...] = ()
        self._numbers: dict[str, int] = {}
        self._kinds: list[str] = []
        self._people: set[str] = set()
        self._values = array("d")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth == 1 and name != "fcd-export":
            raise InputError(f"expected <fcd-export>, as SUMO's --fcd-output writes; found {quoted(name)}")
        if self._depth > _MAX_DEPTH:
            raise InputError(f"line {self.parser.CurrentLineNumber}: it is nested too deeply")
        if name == "vehicle":
            self._add(attributes)
        elif name == "timestep":
            self._time_s = parse_seconds(attributes.get("time", ""))
            if not isnan(self._time_s):
                self._steps_s = (*self._steps_s[:1], self._time_s)
        elif name == "person":
            self._people.add(attributes.get("id", ""))

    def _end(self, _: str) -> None:
        self._depth -= 1

    def _add(self, attributes: dict[str, str]) -> None:
        if len(self._values) == 6 * MAX_SAMPLES:
            raise InputError(
                f"it is over the limit of {MAX_SAMPLES:,} positions; raise SUMO's --device.fcd.period"
            )
        self.last_sample_byte, get = self.parser.CurrentByteIndex, attributes.get
        number = self._numbers.setdefault(get("id", ""), len(self._numbers))
        if number == len(self._kinds):
            self._kinds.append(get("type", ""))
        y, x, speed = _number(get("y", "")), _number(get("x", "")), _number(get("speed", ""))
        self._values.extend((number, self.parser.CurrentLineNumber, self._time_s, y, x, speed))

    def _refuse_doctype(self, *_: object) -> NoReturn:
        raise InputError("it has a DOCTYPE, which SUMO never writes")

    def samples(self) -> Samples:
        if not self._values:
            raise InputError("it holds no vehicle")
        values = np.frombuffer(self._values).reshape(-1, 6)
        vehicle, row = values[:, :2].T.astype(np.int64)
        time_s, position = values[:, 2], values[:, 3:5]
        return Samples(
            form="SUMO FCD",
            ids=list(self._numbers),
            kinds=self._kinds,
            vehicle=vehicle,
            row=row,
            time_s=time_s,
            position=position,
            speed_m_s=values[:, 5],
            in_metres=is_in_metres(vehicle, time_s, position),
            steps_s=self._steps_s,
            notes=notes_on(len(self._people), self._kinds),
        )


def notes_on(people: int, kinds: list[str]) -> list[str]:
    notes = [f"{people:,} persons are not counted."] if people else []
    return notes if any(kinds) else [*notes, "It gives no types, so any bicycles or trams are counted too."]


def is_in_metres(vehicle: Ints, time_s: Floats, position: Floats) -> bool:
    """Tell metres from degrees by how fast vehicles move, since small metres also look like degrees."""
    known = position[~np.isnan(position).any(axis=1)]
    if 2 * np.count_nonzero((np.abs(known) > (90, 180)).any(axis=1)) > len(known):
        return True
    order = np.lexsort((time_s, vehicle))
    north, east = np.diff(position[order], axis=0).T
    step, step_s = np.hypot(north, wrapped(east)), np.diff(time_s[order])
    moved = (np.diff(vehicle[order]) == 0) & (step > 0) & (step_s > 0)
    return bool(moved.any() and np.median(step[moved] / step_s[moved]) > _SLOWEST_IN_METRES)


def _number(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        return nan
    return number if abs(number) < 1e12 else nan


def parse_seconds(text: str) -> float:
    """Parse seconds, or days:hours:minutes:seconds as --human-readable-time writes."""
    parts = reversed(text.split(":", 3))
    return sum(_number(part) * unit_s for part, unit_s in zip(parts, (1, 60, 3600, 86_400), strict=False))
