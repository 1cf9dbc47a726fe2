"""Vehicles at a site, as drones upload them: standing in a queue, or driving over a crossroads."""

import math

from support.running import SITE

DEGREES_A_METRE = 1 / 111_270
SPEED_M_S, REACH_M = 10, 80
SOUTH, NORTH, WEST, EAST = (-1, 0), (1, 0), (0, -1), (0, 1)


def cars(site, count, confidence=0.9, **more):
    """In a queue northwards, 7 m apart, as both sensors see them."""
    places = [
        {"lat": site["lat"] + (n - count / 2) * 7 * DEGREES_A_METRE, "lon": site["lon"]} for n in range(count)
    ]
    return [
        place | {"modality": m, "confidence": confidence} | more for place in places for m in ("rgb", "lidar")
    ]


def place(north_m, east_m, site=SITE):
    east = east_m * DEGREES_A_METRE / math.cos(math.radians(site["lat"]))
    return [round(site["lat"] + north_m * DEGREES_A_METRE, 7), round(site["lon"] + east, 7)]


def with_legs(site=SITE):
    legs = (place(60 * north, 60 * east, site) for north, east in (SOUTH, NORTH, WEST, EAST))
    return site | {"legs": [{"lat": lat, "lon": lon} for lat, lon in legs]}


def watch(from_s, duration_s, passages, first_id=0, site=SITE):
    """Each passage is the second at which a car is at the centre, the leg it comes by, and its exit."""
    tracks = []
    for number, (passes_s, entry, exit) in enumerate(passages, first_id):
        points = []
        for offset_s in range(duration_s):
            out_m = SPEED_M_S * (from_s + offset_s - passes_s)
            north, east = exit if out_m > 0 else (-entry[0], -entry[1])
            if abs(out_m) <= REACH_M:  # It keeps 2 m to the right.
                points.append([offset_s, *place(out_m * north - 2 * east, out_m * east + 2 * north, site)])
        if points:
            tracks.append({"id": number, "vehicle_class": "car", "points": points})
    corners = [
        place(REACH_M * north, REACH_M * east, site) for north, east in ((1, 1), (1, -1), (-1, -1), (-1, 1))
    ]
    return {"duration_s": duration_s, "footprint": corners, "tracks": tracks}


def upload(slot_s, watches, boot=1):
    """The body for watches by their starts, in seconds since slot 0."""
    sent = [
        {"seq": n, "slot": int(at_s // slot_s), "into_slot_ms": round(at_s % slot_s * 1000), "watch": each}
        for n, (at_s, each) in enumerate(watches.items(), 1)
    ]
    return {"boot": boot, "watches": sent}
