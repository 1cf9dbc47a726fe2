"""Share of sites met against drones, a line for each weather, and the same again close to the target."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter
from matplotlib.transforms import offset_copy
from matplotlib.typing import LineStyleType

from cgrdqn.model.settings import WeatherName
from cgrdqn.sizing.search import Answer, Sizing
from cgrdqn.sizing.words import counted

# Okabe and Ito's colours. Weathers often share one line, so each is narrower than those under it.
_STYLES: dict[WeatherName, tuple[str, str, float, LineStyleType]] = {
    "day": ("#E69F00", "o", 6, "-"),
    "dusk": ("#CC79A7", "s", 3.6, "-"),
    "night": ("#0072B2", "D", 1.8, "--"),
    "fog": ("#555555", "^", 1.6, "-."),
    "rain": ("#009E73", "v", 1.6, ":"),
}
_NUDGE_POINTS = 6


def plot(sizing: Sizing) -> Figure:
    made = Figure(figsize=(11, 5.2), layout="constrained")
    checks = [check for answer in sizing.answers for check in answer.checks]
    near = [check for check in checks if check.high > sizing.target - 0.05]
    whole, *close = made.subplots(1, 2 if near else 1, squeeze=False)[0]
    for axes in (whole, *close):
        _draw(axes, sizing, is_close=axes is not whole)
    most = max([check.drones for check in checks] or [len(answer.modelled) for answer in sizing.answers])
    whole.set(xlim=(0, 1.1 * most + 1), ylim=(-0.01, 1.02), ylabel="long-run share of sites met")
    wanted, place = f"wanted: {100 * sizing.target:g}%", whole.get_yaxis_transform()
    whole.annotate(wanted, (0, sizing.target), (6, -4), place, "offset points", va="top")
    for axes in close:
        drones = [check.drones for check in near]
        margin = 1 + 0.15 * max(drones)
        lowest, highest = min(sizing.target, *(c.low for c in near)), max(c.high for c in near)
        axes.set(xlim=(max(0, min(drones) - margin), max(drones) + margin / 2))
        axes.set(ylim=(lowest - 0.025, min(1.003, highest + 0.04)))
        axes.set_title(f"close to the {100 * sizing.target:g}% wanted", loc="left", fontsize=10)

    title = f"{sizing.scenario.name}: drones for {counted(len(sizing.scenario.sites), 'site')}"
    whole.set_title(
        "".join(filter(str.isprintable, title))[-60:], loc="left", weight="bold", parse_math=False
    )
    made.legend(
        handles=list(map(_key, sizing.answers)),
        loc="outside right center",
        frameon=False,
        labelspacing=1.2,
        handlelength=3.5,
    )
    made.supxlabel(
        "Lines: the model, as if every drone on station were sensing, with no K or power cap.\n"
        "Marks: simulated under the scheduler, with 95% intervals, and nudged apart. Filled ones are chosen.",
        fontsize=9,
        color="#444444",
    )
    return made


def _draw(axes: Axes, sizing: Sizing, is_close: bool) -> None:
    for index, answer in enumerate(sizing.answers):
        colour, marker, width, dashes = _STYLES[answer.weather]
        drones = np.arange(len(answer.modelled))
        axes.plot(
            drones, answer.modelled, color=colour, linewidth=width, linestyle=dashes, alpha=_alpha(width)
        )
        nudge = _NUDGE_POINTS * (index - (len(sizing.answers) - 1) / 2) * is_close
        for check in answer.checks:
            axes.errorbar(
                check.drones,
                check.share,
                [[check.share - check.low], [check.high - check.share]],
                color=colour,
                marker=marker,
                markersize=7 if is_close else 5,
                markerfacecolor=colour if answer.cause is None and check is answer.best else "white",
                elinewidth=1.2,
                zorder=3,
                transform=offset_copy(axes.transData, axes.get_figure(root=True), nudge, units="points"),
            )
    axes.axhline(sizing.target, color="black", linewidth=0.9)
    axes.set_xlabel("drones, spares included")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def _alpha(width: float) -> float:
    return 0.45 if width > 2 else 1


def _key(answer: Answer) -> Line2D:
    colour, marker, width, dashes = _STYLES[answer.weather]
    needs = "not reached" if answer.cause else counted(len(answer.stations), "drone")
    key = Line2D([], [], linewidth=width, linestyle=dashes, color=(colour, _alpha(width)), marker=marker)
    key.set(label=f"{answer.weather}: {needs}", markerfacecolor=colour, markeredgecolor=colour, markersize=7)
    return key
