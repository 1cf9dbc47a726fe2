"""The hours in which a weather record would have grounded the fleet, at the survey's times of day."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from cgrdqn.model.flight import Grounding, grounding, wind_at
from cgrdqn.protocol.fleets import WEATHER_STALE_S
from cgrdqn.sorties.problem import Problem
from cgrdqn.world.weather_replay import WeatherRecord


@dataclass(frozen=True)
class LostHours:
    first_day: date
    last_day: date
    recorded_h: float
    """Of the windows on every day of the record, the time that has a recent observation."""
    lost_h: dict[Grounding, float]
    no_wind_h: float
    """The recorded time in which nothing known grounds the fleet, but the wind is not known."""

    @property
    def share(self) -> float | None:
        """The share lost of the time that can be judged, or None if no wind is known in any of the rest."""
        lost_h, judged_h = sum(self.lost_h.values()), self.recorded_h - self.no_wind_h
        return None if self.no_wind_h and np.isclose(judged_h, lost_h) else lost_h / judged_h


def lost_hours(problem: Problem, record: WeatherRecord) -> LostHours | None:
    """Return the hours lost over the whole record, or None if it has nothing at the survey's times."""
    first, last = (problem.local(time_s).date() for time_s in record.time_s[[0, -1]])
    every_day = {"start": first - timedelta(days=1), "days": (last - first).days + 3, "weekends": True}
    windows = np.array(problem.survey.model_copy(update=every_day).spans(problem.timezone))
    totals_s = np.cumsum([0, *np.diff(windows).ravel()]).repeat(2)[1:-1]
    holds_until_s = np.minimum(np.append(record.time_s[1:], np.inf), record.time_s + WEATHER_STALE_S)
    since_s, until_s = (np.interp(at, windows.ravel(), totals_s) for at in (record.time_s, holds_until_s))

    lost_s, no_wind_s, height_m = Counter[Grounding](), 0, problem.survey.height_m
    held_s = (until_s - since_s).round().astype(int).tolist()
    for weather, seconds in zip(record.air, held_s, strict=True):
        if seconds and (cause := grounding(problem.airframe, weather, height_m)):
            lost_s[cause] += seconds
        elif seconds and wind_at(weather, height_m) is None:
            no_wind_s += seconds
    lost_h = {cause: seconds / 3_600 for cause, seconds in lost_s.most_common()}
    return LostHours(first, last, sum(held_s) / 3_600, lost_h, no_wind_s / 3_600) if any(held_s) else None
