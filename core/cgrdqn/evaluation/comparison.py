"""Means with 95 % intervals, and paired differences. Episodes are the independent samples."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

LABELS = ("scheduler", "seed", "weather", "loss")
LEAD_HEADER = ("met, points", "sensing energy, %", "return")
_ERRORS = ("count_error", "forecast_error")
_FIXED_NAMES = {"return": "mean_return", "accuracy": "mean_accuracy"}


class Estimate(NamedTuple):
    mean: float
    half_width: float | None
    """Half the width of the 95 % Student's t interval. None with a single episode."""

    def show(self, digits: int, scale: float = 1, sign: str = "") -> str:
        spread = "" if self.half_width is None else f" ± {self.half_width * abs(scale):.{digits}f}"
        return f"{self.mean * scale:{sign}.{digits}f}{spread}"


def estimate(values: "pd.Series[float]") -> Estimate:
    if len(values) < 2:
        return Estimate(float(values.mean()), None)
    half_width = stats.t.ppf(0.975, len(values) - 1) * values.std() / np.sqrt(len(values))
    return Estimate(float(values.mean()), float(half_width))


class Comparison:
    """Every scheduler's episodes on the same seeds."""

    def __init__(self, episodes: pd.DataFrame) -> None:
        self.episodes = episodes
        self.schedulers: list[str] = list(episodes["scheduler"].unique())
        self.has_counts = "count_error" in episodes

    def values(self, scheduler: str, metric: str) -> "pd.Series[float]":
        return self.episodes[self.episodes["scheduler"] == scheduler].set_index("seed")[metric]

    def mean(self, scheduler: str, metric: str) -> Estimate:
        return estimate(self.values(scheduler, metric))

    def difference(self, scheduler: str, other: str, metric: str) -> Estimate:
        return estimate(self.values(scheduler, metric) - self.values(other, metric))

    def where(self, column: str, value: object) -> "Comparison":
        return Comparison(self.episodes[self.episodes[column] == value])

    def results(self) -> list[dict[str, object]]:
        """Return each scheduler's estimates for JSON. Differences are its values less the first's."""
        first = self.schedulers[0]
        metrics = [column for column in self.episodes.columns if column not in LABELS]
        names = {metric: _FIXED_NAMES.get(metric, metric) for metric in metrics}
        return [
            {
                "scheduler": scheduler,
                **{name: self.mean(scheduler, metric).mean for metric, name in names.items()},
                "half_width_95": {
                    name: self.mean(scheduler, metric).half_width for metric, name in names.items()
                },
                "less_first": {
                    name: self.difference(scheduler, first, m)._asdict() for m, name in names.items()
                },
            }
            for scheduler in self.schedulers
        ]

    def table(self) -> list[list[str]]:
        """Return a header row, then a row for each scheduler."""
        rows = [
            [
                "scheduler",
                "met %",
                "achieved %",
                "sensing Wh",
                "return",
                "accuracy",
                "switches",
                "decision ms",
            ]
        ]
        for name in self.schedulers:
            rows.append(
                [
                    name,
                    self.mean(name, "met_share").show(1, 100),
                    f"{100 * self.mean(name, 'achieved_share').mean:.1f}",
                    self.mean(name, "sensing_wh").show(2),
                    self.mean(name, "return").show(1),
                    f"{self.mean(name, 'accuracy').mean:.3f}",
                    f"{self.mean(name, 'switches').mean:.0f}",
                    f"{self.mean(name, 'decision_ms').mean:.2f}",
                ]
            )
        return rows

    def count_table(self) -> list[list[str]]:
        rows = [["scheduler", "sensing Wh", "watched %", "count error %", "forecast error %"]]
        for name in self.schedulers:
            shares = (self.mean(name, metric).show(1, 100) for metric in ("watched_share", *_ERRORS))
            rows.append([name, self.mean(name, "sensing_wh").show(2), *shares])
        return rows

    def lead(self, scheduler: str, other: str) -> list[str]:
        """Return paired differences from `other`: share met in points, energy in percent, and return."""
        other_wh = self.mean(other, "sensing_wh").mean
        return [
            self.difference(scheduler, other, "met_share").show(1, 100, "+"),
            self.difference(scheduler, other, "sensing_wh").show(1, 100 / other_wh, "+") if other_wh else "",
            self.difference(scheduler, other, "return").show(1, sign="+"),
        ]

    def lead_table(self) -> list[list[str]]:
        first, *others = self.schedulers
        metrics = _ERRORS if self.has_counts else ()
        rows = [[f"{first} against", *LEAD_HEADER, *(f"{m.replace('_', ' ')}, points" for m in metrics)]]
        for other in others:
            errors = (self.difference(first, other, metric).show(1, 100, "+") for metric in metrics)
            rows.append([other, *self.lead(first, other), *errors])
        return rows
