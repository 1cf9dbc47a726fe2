"""Coverage and count error against drones, beside a map of the sites and docks."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from cgrdqn.sizing.study import Sizing
from cgrdqn.sizing.words import counted, heading
from cgrdqn.sorties.routes import Chart

_BLUE, _ORANGE, _GREEN, _RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"  # Okabe and Ito's.


def plot(sizing: Sizing) -> Figure:
    made = Figure(figsize=(12, 4.4), layout="constrained")
    watched, error, ground = made.subplots(1, 3)
    _against_drones(watched, sizing, "share", "time watched, of that asked for")
    _against_drones(error, sizing, "count_error", "error of an hour's count (90% interval, ±)")
    watched.set_ylim(0, 1.04)
    if sizing.curve:
        watched.legend(loc="lower right", frameon=False)
    _map(ground, sizing)
    title = f"{sizing.scenario.name}: predicted from plans, not flown\n{heading(sizing)}"
    made.suptitle(title, x=0.01, ha="left", fontsize=10, parse_math=False)
    return made


def _against_drones(axes: Axes, sizing: Sizing, figure: str, title: str) -> None:
    line = [each for each in sizing.curve if each is sizing.needed or each is not sizing.given]
    axes.plot([each.drones for each in line], [getattr(each, figure) for each in line], ".-", color=_BLUE)
    for name, each, style, colour in (
        ("needed", sizing.needed, "o", _ORANGE),
        ("yours", sizing.given, "D", _GREEN),
    ):
        if each:
            label = f"{name}: {counted(each.drones, 'drone')}"
            axes.plot(each.drones, getattr(each, figure), style, color=colour, label=label, clip_on=False)
    axes.set(xlabel="drones", xlim=(0, None), ylim=(0, None))
    axes.set_title(title, loc="left", fontsize=10)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)


def _map(axes: Axes, sizing: Sizing) -> None:
    sites, docks = sizing.scenario.sites, sizing.written.docks if sizing.written else ()
    lon_lat = np.array([(site.lon, site.lat) for site in sites] + [(dock.lon, dock.lat) for dock in docks])
    sites_km, docks_km = np.split(Chart(lon_lat, 0).places / 1_000, [len(sites)])
    barred = np.array([site.id in sizing.places.unflyable for site in sites])
    for points, style, colour, label in (
        (sites_km[~barred], ".", _BLUE, "site"),
        (sites_km[barred], "x", _RED, "cannot be flown"),
        (docks_km, "s", _ORANGE, "docks" if sizing.scenario.docks else "suggested docks"),
    ):
        if len(points):
            axes.plot(*points.T, style, color=colour, label=label)
    for dock, point in zip(docks, docks_km, strict=True):
        axes.annotate(str(dock.drones), point, (5, 4), textcoords="offset points", fontsize=8)
    axes.set(xlabel="km east", ylabel="km north")
    axes.set_aspect("equal", adjustable="datalim")
    axes.margins(0.12)
    axes.set_title("drones at each place", loc="left", fontsize=10)
    axes.legend(fontsize=8)
