"""Sites and bins to report on."""

import csv
from datetime import datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np

from cgrdqn.counting.legs import layout_of
from cgrdqn.model.plane import on_earth, towards
from cgrdqn.model.site import Leg, WatchedSite
from cgrdqn.protocol.counting.counts import ApproachFigures, CountBin, MovementCount
from support.needs import real_data

BERLIN, CHICAGO = ZoneInfo("Europe/Berlin"), ZoneInfo("America/Chicago")
MONDAY = datetime(2025, 5, 12, tzinfo=BERLIN)
BENTONVILLE = "bentonville-utdf/VehicleVolume_1Wal_2Hwy_4Hwy_11162025_11222025.csv"
_CLOCKWISE = ("NB", "EB", "SB", "WB")
_TURNS = {"L": ("left", -1), "T": ("through", 0), "R": ("right", 1), "U": ("u-turn", 2)}


def junction(id="market", bearings=(0, 90, 180, 270), lat=52.4356, lon=13.5434, legs=None, **fields):
    """`legs` holds further fields for each leg."""
    site = WatchedSite(id=id, lat=lat, lon=lon, **fields)
    points = on_earth(site, np.array([40 * towards(bearing) for bearing in bearings], complex)).tolist()
    extras = legs or [{}] * len(points)
    built = tuple(Leg(lat=lat, lon=lon, **extra) for (lat, lon), extra in zip(points, extras, strict=True))
    return site.model_copy(update={"legs": built})


def crossroads_bin(start, site="market", watched_s=900, unassigned=0, trucks=0, approaches=(), **vehicles):
    """Cars by code, such as NBL=4. The trucks are northbound and go straight on."""
    counts = [(code, "car", cars) for code, cars in vehicles.items()] + [("NBT", "truck", trucks)]
    movements = [
        MovementCount(
            approach=code[:2],
            turn=_TURNS[code[2]][0],
            exit=_CLOCKWISE[(_CLOCKWISE.index(code[:2]) + _TURNS[code[2]][1]) % 4],
            vehicle_class=kind,
            vehicles=number,
        )
        for code, kind, number in counts
        if number
    ]
    figures = [ApproachFigures(**dict(zip(ApproachFigures.model_fields, a, strict=True))) for a in approaches]
    return CountBin(
        site=site,
        start=start,
        watched_s=watched_s,
        movements=movements,
        unassigned=unassigned,
        approaches=figures,
    )


def numbered_bin(site, start, times=1):
    """`times` * (10 * (i + 1) + j) vehicles go from each leg i to each other leg j."""
    layout, legs = layout_of(site), range(len(site.legs))
    movements = [
        MovementCount(
            approach=layout.directions[i][0],
            turn=layout.turn(i, j),
            exit=layout.directions[j][1],
            vehicle_class="car",
            vehicles=times * (10 * (i + 1) + j),
        )
        for i in legs
        for j in legs
        if i != j
    ]
    return CountBin(
        site=site.id, start=start, watched_s=900, movements=movements, unassigned=0, approaches=[]
    )


def quarter(number, start=MONDAY):
    """The start of a quarter-hour, counted in elapsed time."""
    return datetime.fromtimestamp(
        (start.timestamp() + timedelta(minutes=15 * number).total_seconds()), start.tzinfo
    )


@cache
def bentonville_bins():
    """The real file's rows, read without the product's reader. The one with lost values is left out."""
    _, _, header, *rows = csv.reader(real_data(BENTONVILLE).read_text().splitlines())
    usual_stars = {}
    for row in rows:
        usual_stars[row[2]] = min(usual_stars.get(row[2], 12), row.count("*"))
    return [
        crossroads_bin(
            datetime.strptime(row[0] + row[1][2:6], "%m/%d/%Y%H%M").replace(tzinfo=CHICAGO),
            row[2],
            **{code: int(cell) for code, cell in zip(header[3:], row[3:], strict=False) if cell != "*"},
        )
        for row in rows
        if row.count("*") == usual_stars[row[2]]
    ]
