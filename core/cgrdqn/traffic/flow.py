"""From the vehicles present at a site to the flow past it. No vehicle is followed, so it is an estimate."""

from typing import Literal

_PATH_RADII = 1.8
"""The mean path across a site, in radii: between 2 (through the centre) and pi / 2 (a random chord)."""


def flow_vph(
    vehicles: float, speed_m_s: float | None, radius_m: float, dwell_s: float
) -> tuple[float, Literal["speed", "dwell"]]:
    """Return the flow by Little's law, and its basis. One slot's flow is noisy, so average it over minutes.

    `speed_m_s` is the mean of all the vehicles present, standing ones included, so a parked car adds no
    flow.
    """
    if speed_m_s is not None and speed_m_s >= 0:  # NaN compares false.
        return 3600 * vehicles * speed_m_s / (_PATH_RADII * radius_m), "speed"
    return 3600 * vehicles / dwell_s, "dwell"
