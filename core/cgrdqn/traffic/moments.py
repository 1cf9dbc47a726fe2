"""The vehicles of a watch at one moment, as fusion takes them."""

import math
from bisect import bisect_left
from collections.abc import Iterator

from cgrdqn.model.vehicles import VehicleClass
from cgrdqn.protocol.counting.tracks import Watch

_METRES_A_DEGREE = 111_195
_SLACK_S = 0.5
"""A vehicle is taken to be there for this long before its track's first point, and after its last."""
_SHORTEST_STEP_S, _FASTEST_M_S = 0.01, 100


def vehicles_at(
    watch: Watch, offset_s: float
) -> Iterator[tuple[float, float, float | None, float | None, VehicleClass]]:
    """Yield each vehicle's latitude, longitude, velocity north and east if its track shows one, and class."""
    for track in watch.tracks:
        points = sorted(track.points)
        if not points[0][0] - _SLACK_S <= offset_s <= points[-1][0] + _SLACK_S:
            continue
        after = min(max(1, bisect_left(points, (offset_s,))), len(points) - 1)
        (from_s, lat, lon), (to_s, to_lat, to_lon) = points[after - 1], points[after]
        step_s = max(to_s - from_s, _SHORTEST_STEP_S)
        north_deg_s, east_deg_s = (to_lat - lat) / step_s, ((to_lon - lon + 180) % 360 - 180) / step_s
        north_m_s = _METRES_A_DEGREE * north_deg_s
        east_m_s = _METRES_A_DEGREE * east_deg_s * math.cos(math.radians(lat))
        if to_s == from_s or math.hypot(north_m_s, east_m_s) > _FASTEST_M_S:
            yield lat, lon, None, None, track.vehicle_class
        else:
            since_s = offset_s - from_s
            place = round(lat + north_deg_s * since_s, 7), round(lon + east_deg_s * since_s, 7)
            yield *place, round(north_m_s, 1), round(east_m_s, 1), track.vehicle_class
