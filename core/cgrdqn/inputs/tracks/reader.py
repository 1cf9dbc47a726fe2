"""Reads a file of vehicle tracks, SUMO FCD or Geo-trax CSV, ready to be played back."""

import gzip
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cgrdqn.errors import InputError, naming
from cgrdqn.inputs.tables.cells import quoted
from cgrdqn.inputs.tables.loading import GZIP, load, read_errors
from cgrdqn.inputs.tables.longitudes import wrapped
from cgrdqn.inputs.tables.options import DateOrder
from cgrdqn.inputs.tables.table import parse_known_columns
from cgrdqn.inputs.tables.vehicle_kinds import is_bicycle, is_off_road
from cgrdqn.inputs.tracks import geotrax, sumo_table
from cgrdqn.inputs.tracks.samples import BREAK_S, MAX_SAMPLES, Clock, Samples
from cgrdqn.inputs.tracks.sumo import read_sumo
from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.model.geodesy import Places, displace

MAX_DURATION_S = 7 * 86_400
MAX_FROM_ORIGIN_M = 200_000


@dataclass(frozen=True)
class Tracks:
    """V vehicles in P samples, which are in order of time."""

    form: str
    ids: list[str]
    kinds: list[str]
    """(V,) the file's word for each vehicle's type."""
    vehicle: Ints
    time_s: Floats
    """Seconds since the first sample, with any breaks in the recording cut out."""
    clock_s: Floats
    """The file's own times."""
    clock: Clock
    span_s: tuple[float, float]
    """Its start and end in its own times, with any steps of a simulation that have no vehicle."""
    position: Floats
    speed_m_s: Floats
    """Worked out from the positions where the file gives none. NaN for a lone sample."""
    following: Ints
    """The same vehicle's next sample, or this one where the vehicle is then lost from view."""
    step_s: float
    """The usual time between a vehicle's samples."""
    is_placed: bool
    """False for metres without an origin. The positions then lie around 0, 0."""
    left_out: dict[str, int]
    """Bicycles by type."""
    skipped: dict[str, list[int]]
    """Row numbers by reason."""
    notes: list[str]

    @property
    def duration_s(self) -> float:
        return float(self.time_s[-1]) + self.step_s

    @property
    def area(self) -> dict[str, float]:
        """The bounds of the positions. Across the antimeridian, west is the greater longitude."""
        lat, lon = self.position[:, 0], wrapped(self.position[:, 1], self.position[0, 1])
        bounds = np.round([lat.min(), wrapped(lon.min()), lat.max(), wrapped(lon.max())], 6).tolist()
        return dict(zip(("south", "west", "north", "east"), bounds, strict=True))

    @property
    def skipped_rows(self) -> int:
        return sum(map(len, self.skipped.values()))


def read_tracks(
    path: Path,
    origin: tuple[float, float] | None = None,
    bicycles: bool = False,
    date_order: DateOrder | None = None,
) -> Tracks:
    """Return a file's tracks, or raise InputError naming it. `origin` places tracks that are in metres."""
    with naming(path):
        return _to_tracks(_samples(path, date_order), origin, bicycles)


def _samples(path: Path, date_order: DateOrder | None) -> Samples:
    with read_errors():
        with path.open("rb") as file:
            gzipped = file.read(len(GZIP)) == GZIP
        with gzip.open(path) if gzipped else path.open("rb") as stream:
            if stream.read(1_000).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<"):
                stream.seek(0)
                return read_sumo(stream, path.stat().st_size)
    table = parse_known_columns(load(path), [*geotrax.NAMES.values(), *sumo_table.NAMES.values()])
    if len(table.cells) > MAX_SAMPLES:
        raise InputError(f"it is over the limit of {MAX_SAMPLES:,} positions; keep a shorter time")
    return (
        sumo_table.sumo_samples(table)
        if sumo_table.is_sumo(table)
        else geotrax.geotrax_samples(table, date_order)
    )


def _to_tracks(samples: Samples, origin: tuple[float, float] | None, bicycles: bool) -> Tracks:
    notes, position = list(samples.notes), _in_degrees(samples, origin)
    by_kind = Counter(samples.kinds)
    off_road = {kind: count for kind, count in by_kind.items() if is_off_road(kind)}
    left_out = {kind: count for kind, count in by_kind.items() if not bicycles and is_bicycle(kind)}
    if off_road:
        notes.append(f"Left out as not road traffic: {sum(off_road.values()):,} of type {quoted(*off_road)}.")
    wanted = np.array([kind not in off_road and kind not in left_out for kind in samples.kinds])
    if not wanted.any():
        hint = "; bicycles count only with --bicycles" if left_out else ""
        raise InputError(f"it holds no motor traffic on roads, only {quoted(*by_kind)}{hint}")
    kept, skipped = _usable(samples, position, wanted[samples.vehicle])

    numbers, vehicle = np.unique(samples.vehicle[kept], return_inverse=True)
    time_s, position = samples.time_s[kept], position[kept]
    same_vehicle = np.diff(vehicle) == 0
    if not same_vehicle.any():
        raise InputError("no vehicle is in it at two different times, so it holds no track")
    step_s = round(float(np.median(np.diff(time_s)[same_vehicle])), 6)
    joined = same_vehicle & (np.diff(time_s) <= longest_step_s(step_s))
    following = np.arange(len(kept)) + np.append(joined, False)
    speed_m_s = _speeds_m_s(samples.speed_m_s[kept], time_s, position, joined)

    order = np.argsort(time_s, kind="stable")
    waits_s = np.diff(time_s[order], prepend=time_s.min())
    breaks = (waits_s > longest_wait_s(step_s)) & (samples.clock != "simulation")
    ends_s = [time_s.min(), time_s.max(), *samples.steps_s]
    if breaks.any():
        cut_s = waits_s[breaks].sum()
        notes.append(f"{breaks.sum():,} breaks in the recording, {cut_s:,.0f} s, are cut out.")
        waits_s[breaks] = step_s
    if (np.ptp(ends_s) if samples.clock == "simulation" else waits_s.sum()) > MAX_DURATION_S:
        raise InputError(f"it lasts longer than the limit of {MAX_DURATION_S // 86_400} days")
    return Tracks(
        form=samples.form + (", in metres" if samples.in_metres else ""),
        ids=[samples.ids[number] for number in numbers],
        kinds=[samples.kinds[number] for number in numbers],
        vehicle=vehicle[order],
        time_s=np.cumsum(waits_s).round(6),
        clock_s=time_s[order],
        clock=samples.clock,
        span_s=(min(ends_s), max(ends_s) + step_s),
        position=position[order],
        speed_m_s=speed_m_s[order],
        following=np.argsort(order)[following[order]],
        step_s=step_s,
        is_placed=origin is not None or not samples.in_metres,
        left_out=left_out,
        skipped=skipped,
        notes=notes,
    )


def longest_wait_s(step_s: float) -> float:
    """Return the longest time without a row in a recording that has not broken off."""
    return max(BREAK_S, longest_step_s(step_s))


def longest_step_s(step_s: float) -> float:
    """Return the longest gap within a track. After a longer one, the vehicle counts as lost from view."""
    return max(1, 2.5 * step_s)


def _in_degrees(samples: Samples, origin: tuple[float, float] | None) -> Floats:
    if not samples.in_metres:
        if origin:
            raise InputError("--origin is for tracks in metres, and these have latitudes and longitudes")
        return samples.position
    if (np.abs(samples.position) > MAX_FROM_ORIGIN_M).any():
        raise InputError(
            f"its x and y reach over {MAX_FROM_ORIGIN_M // 1000} km from 0, 0; "
            "write it with SUMO's --fcd-output.geo"
        )
    return displace(np.tile(origin or (0.0, 0.0), (len(samples.position), 1)), samples.position)


def _usable(samples: Samples, position: Floats, wanted: Bools) -> tuple[Ints, dict[str, list[int]]]:
    """Return the samples to keep, sorted by vehicle and then time, and the others' rows by reason."""
    on_earth = (np.abs(position) <= (90, 180)).all(axis=1) & (samples.in_metres | position.any(axis=1))
    skipped = {}
    for reason, good in (
        ("no vehicle id", np.array([bool(name) for name in samples.ids])[samples.vehicle]),
        ("no readable time", ~np.isnan(samples.time_s)),
        ("no position", on_earth),
    ):
        if (wanted & ~good).any():
            skipped[reason] = samples.row[wanted & ~good].tolist()
        wanted = wanted & good
    if not wanted.any():
        causes = "; ".join(f"row {rows[0]}: {reason}" for reason, rows in skipped.items())
        raise InputError(f"no row can be used ({causes})")

    kept = np.flatnonzero(wanted)
    kept = kept[np.lexsort((samples.time_s[kept], samples.vehicle[kept]))]
    again = (np.diff(samples.vehicle[kept]) == 0) & (np.diff(samples.time_s[kept]) == 0)
    elsewhere = again & np.diff(position[kept], axis=0).any(axis=1)
    if elsewhere.sum() > len(kept) / 10:
        raise InputError(
            f"row {samples.row[kept[1:][elsewhere]].min()}: a vehicle is in two places at once, as are many. "
            "The times may have lost their seconds or their fractions in a spreadsheet"
        )
    if again.any():
        skipped["the vehicle is there already at that time"] = sorted(samples.row[kept[1:][again]].tolist())
    return kept[np.append(True, ~again)], skipped


def _speeds_m_s(given: Floats, time_s: Floats, position: Floats, joined: Bools) -> Floats:
    """Return speeds, filling missing ones from positions. `joined` marks samples whose track continues."""
    between = np.full(len(given) + 1, np.nan)
    if not (given >= 0).all():
        step_m = np.linalg.norm(np.diff(Places(position).tree.data, axis=0), axis=1)
        between[1:-1][joined] = step_m[joined] / np.diff(time_s)[joined]
    return np.where(given >= 0, given, np.where(np.isnan(between[1:]), between[:-1], between[1:]))
