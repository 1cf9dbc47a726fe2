"""A site's volumes through the period, as an SVG bar chart that tells counts from estimates."""

import math
from collections.abc import Sequence

from cgrdqn.protocol.counting.counts import PeriodVolumes

_LEFT, _WIDTH, _HEIGHT, _FEWEST_BARS, _MOST_LABELS = 44, 700, 110, 12, 12
_LABEL_EVERY_MIN = (15, 30, 60, 120, 180, 360, 720, 1_440)


def chart(periods: Sequence[PeriodVolumes], period_s: int) -> str:
    """Return the chart. Its classes, `counted`, `estimated` and `unknown`, are styled by the page."""
    highest = max([4, *(period.total.high or period.total.vehicles or 0 for period in periods)])
    power = 10 ** math.floor(math.log10(highest / 4))
    step = next(power * times for times in (1, 2, 5, 10) if 4 * power * times >= highest)
    scale, pitch = _HEIGHT / (math.ceil(highest / step) * step), _WIDTH / max(len(periods), _FEWEST_BARS)
    parts = []
    for vehicles in range(0, math.ceil(highest / step) * step + 1, step):
        y = -vehicles * scale
        parts.append(f'<path class="grid" d="M0,{y:.1f} h{_WIDTH}"/>')
        parts.append(f'<text x="-5" y="{y + 3:.1f}" text-anchor="end">{vehicles:,}</text>')
    for index, period in enumerate(periods):
        total, x = period.total, index * pitch
        height = 3 if total.vehicles is None else total.vehicles * scale
        bar = f"M{x + 0.08 * pitch:.2f},0 v{-height:.1f} h{0.84 * pitch:.2f} V0Z"
        parts.append(f'<path class="{total.basis}" d="{bar}"/>')
        if total.basis == "estimated" and total.low is not None and total.high is not None:
            whisker = f"M{x + pitch / 2:.2f},{-total.low * scale:.1f} V{-total.high * scale:.1f}"
            parts.append(f'<path class="interval" stroke-width="{min(0.8, pitch / 6):.2f}" d="{whisker}"/>')
    parts += [
        f'<path class="grid" d="M{index * pitch:.1f},0 v5"/>'
        f'<text x="{index * pitch:.1f}" y="15" text-anchor="middle">{text}</text>'
        for index, text in _labels(periods, period_s)
    ]
    box = f"{-_LEFT} {-_HEIGHT - 8} {_LEFT + _WIDTH + 16} {_HEIGHT + 28}"
    return f'<svg class="chart" viewBox="{box}" role="img" aria-label="Volumes">{"".join(parts)}</svg>'


def _labels(periods: Sequence[PeriodVolumes], period_s: int) -> list[tuple[int, str]]:
    least_min = len(periods) * period_s / 60 / _MOST_LABELS
    every_min = next((minutes for minutes in _LABEL_EVERY_MIN if minutes >= least_min), 1_440)
    labels = [
        (index, f"{start:%H:%M}" if minute else f"{start.day} {start:%b}")
        for index, start in enumerate(period.start for period in periods)
        if (minute := 60 * start.hour + start.minute) % every_min == 0
    ]
    return labels[:: math.ceil(len(labels) / (_MOST_LABELS + 1)) or 1]
