"""Airframes for real docks. docs/reference/surveys.md says where each figure comes from."""

from typing import Any, Literal

PresetName = Literal["dock2", "dock3", "swap"]
_FLIGHT = {"cruise_m_s": 12, "climb_m_s": 6, "descent_m_s": 2.5, "max_wind_m_s": 12, "link_m": 3_000}
_MATRICE_4D = _FLIGHT | {
    "battery_wh": 150,
    "hover_power_w": 191,
    "full_pct": 95,
    "max_landing_wind_m_s": 12,
    "max_rain_mm_h": 2,
    "temperature_c": (-20, 50),
}
PRESETS: dict[PresetName, dict[str, Any]] = {
    "dock2": _FLIGHT
    | {"battery_wh": 115, "hover_power_w": 173, "charge_w": 151, "full_pct": 90, "max_landing_wind_m_s": 8},
    "dock3": _MATRICE_4D | {"charge_w": 266},
    "swap": _MATRICE_4D | {"charge_w": 160, "packs": 8, "turnaround_s": 240},
}
