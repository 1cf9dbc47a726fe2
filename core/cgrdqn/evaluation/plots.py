"""Figures. Each series has its own marker as well as its colour."""

from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import cycle
from pathlib import Path
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cgrdqn.evaluation.comparison import Comparison, Estimate
from cgrdqn.files import write_whole
from cgrdqn.model.settings import WEATHERS

Series = dict[str, list[tuple[float | str, Estimate]]]


def figure(panels: int) -> tuple[Figure, list[Axes]]:
    made = Figure(figsize=(5 * panels + 2, 4), layout="constrained")
    return made, list(made.subplots(1, panels, squeeze=False)[0])


def finish(made: Figure) -> Figure:
    legend = made.legend(*made.axes[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    for axes in made.axes:
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    return made


def lines(axes: Axes, series: Series, x_label: str, y_label: str) -> None:
    for (name, points), style in zip(series.items(), _styles(), strict=False):
        means, spread = [y.mean for _, y in points], [y.half_width or 0 for _, y in points]
        axes.errorbar([x for x, _ in points], means, spread, label=name, elinewidth=0.6, **style)
    axes.set(xlabel=x_label, ylabel=y_label)


def trade_off(axes: Axes, comparisons: Sequence[Comparison], metric: str, label: str) -> None:
    """Plot a metric against energy: a point for each scheduler, joined across the comparisons."""
    series: Series = {
        name: [(result.mean(name, "sensing_wh").mean, result.mean(name, metric)) for result in comparisons]
        for name in comparisons[0].schedulers
    }
    lines(axes, series, "sensing energy, Wh an episode", label)


def by_weather(comparison: Comparison, metric: str) -> Series:
    present = set(comparison.episodes["weather"])
    groups = {weather: comparison.where("weather", weather) for weather in WEATHERS if weather in present}
    return {
        name: [(weather, group.mean(name, metric)) for weather, group in groups.items()]
        for name in comparison.schedulers
    }


def overview(comparison: Comparison) -> Figure:
    made, (left, middle, *right) = figure(2 + comparison.has_counts)
    trade_off(left, [comparison], "met_share", "share of sites met")
    lines(middle, by_weather(comparison, "met_share"), "", "share of sites met")
    for axes in right:
        trade_off(axes, [comparison], "count_error", "count error, as a share of the vehicles")
    return finish(made)


def _styles() -> Iterator[dict[str, Any]]:
    for index, marker in enumerate(cycle("osD^vP*Xh")):
        yield {"color": colormaps["tab10"](index % 10), "marker": marker, "linewidth": 1.2}


def save(drawn: Figure, path: Path) -> None:
    picture = BytesIO()
    drawn.savefig(picture, format="png")
    write_whole(path, picture.getvalue())
