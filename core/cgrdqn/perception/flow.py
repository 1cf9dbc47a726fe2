"""From the vehicles present at a site to the flow past it. No vehicle is followed, so it is an estimate."""

from typing import Literal


def flow_vph(
    vehicles: float, speed_m_s: float | None, radius_m: float, dwell_s: float
) -> tuple[float, Literal["speed", "dwell"]]:
    """The flow and what it rests on. One slot's is noisy, so average it over minutes.

    `speed_m_s` is the mean of all the vehicles present, standing ones included, so a parked car adds no
    flow. Each is taken to cross the whole site, as on a road through its centre.
    """
    if speed_m_s is not None and speed_m_s >= 0:  # NaN compares false.
        return 3600 * vehicles * speed_m_s / (2 * radius_m), "speed"
    return 3600 * vehicles / dwell_s, "dwell"
