"""The turning diagram, as SVG: north up, each leg at its true bearing, and a lane for each movement.

Points are complex numbers, with east real and south imaginary, as in SVG.
"""

import cmath
import math
from html import escape
from itertools import combinations

from cgrdqn.protocol.counting.count_report import Movement, PeakHour, ReportLeg, SiteReport, Summary
from cgrdqn.reporting import words

_LANE, _LEG_LENGTH, _LEAST_RADIUS, _MOST_RADIUS = 19, 92, 78, 230
_COLOURS = ("#0b62a4", "#c2500a", "#0a7d5a", "#9c3d86", "#6b5b00", "#444444", "#008394", "#a31621")
"""Apart for the colour-blind, and dark enough for text."""
_NAME_LENGTH, _LETTER_WIDTH = 22, 7.5


def diagram(site: SiteReport, summary: Summary, zone: str, simulated: bool) -> str:
    """Return the diagram of one of the site's peak hours, or of all that was seen."""
    by_approach, by_exit = {leg.approach: leg for leg in site.legs}, {leg.exit: leg for leg in site.legs}
    ends = {
        movement.code: (by_approach[movement.approach], by_exit[movement.exit])
        for movement in site.movements
        if movement.approach in by_approach and movement.exit in by_exit and _is_drawn(movement, summary)
    }
    # Times a leg's outward direction, this points to the side on which traffic arrives.
    inbound = -1j if site.drives_on == "right" else 1j
    # The sharper a turn across the oncoming traffic, the nearer its lane is to the centre line.
    order = sorted(
        ends, key=lambda c: -inbound.imag * (ends[c][1].bearing_deg - ends[c][0].bearing_deg) % 360
    )
    arriving = {leg.approach: [c for c in order if ends[c][0] is leg] for leg in site.legs}
    leaving = {leg.approach: [c for c in order if ends[c][1] is leg] for leg in site.legs}
    half_width = _LANE * max([1, *map(len, [*arriving.values(), *leaving.values()])]) + 6
    radius = _radius(site.legs, half_width)
    reach, most = radius + _LEG_LENGTH, max([1, *summary.movements.values()])

    roads, marks, corners = [], [], [complex(-210, -reach / 2), complex(210, reach / 2)]
    colours = dict(zip(arriving, _COLOURS, strict=False))
    for leg in site.legs:
        out, side = _outward(leg), _outward(leg) * inbound
        roads.append(f'<path d="M0,0 L{_at(out * reach)}" stroke-width="{2 * half_width}"/>')
        marks.append(f'<path d="M{_at(out * radius)} L{_at(out * reach)}" stroke="#fff" stroke-width="3"/>')
        for lane, code in enumerate(arriving[leg.approach]):
            text = f"{code} {words.volume(summary.movements.get(code), summary.basis)}"
            place = out * (radius + 6) + side * _LANE * (lane + 0.7)
            marks.append(_along(place, out, text, colours[leg.approach], "bold"))
        if codes := leaving[leg.approach]:
            text = f"out {words.volume(_sum(summary, codes), summary.basis)}"
            marks.append(_along(out * (radius + 6) - side * half_width / 2, out, text, "#444", "normal"))
        label, box = _label(
            site, leg, reach, words.volume(_sum(summary, arriving[leg.approach]), summary.basis)
        )
        marks.append(label)
        corners += [*box, out * reach + side * half_width, out * reach - side * half_width]
    for code in sorted(ends, key=lambda code: -summary.movements.get(code, 0)):
        (first, last), vehicles = ends[code], summary.movements.get(code, 0)
        start = _outward(first) * (radius + inbound * _LANE * (arriving[first.approach].index(code) + 0.7))
        end = _outward(last) * (radius - inbound * _LANE * (leaving[last.approach].index(code) + 0.7))
        width = 1 + 9 * vehicles / most if vehicles else 0.4
        marks.append(_arrow(start, end, first, last, width, colours[first.approach], summary.basis))
    if not site.legs:
        marks.append('<text text-anchor="middle">Its legs are not known yet.</text>')
    ground = f'<g stroke="#e6e8eb">{"".join(roads)}</g><circle r="{half_width}" fill="#e6e8eb"/>' * bool(
        roads
    )
    return _framed(ground + "".join(marks), corners, site.title, _captions(summary, zone, simulated))


def _is_drawn(movement: Movement, summary: Summary) -> bool:
    return movement.turn != "u-turn" or summary.movements.get(movement.code, 0) >= 0.5


def _sum(summary: Summary, codes: list[str]) -> float | None:
    return sum(summary.movements.get(code, 0) for code in codes) if summary.movements else None


def _outward(leg: ReportLeg) -> complex:
    return cmath.rect(1, math.radians(leg.bearing_deg - 90))


def _radius(legs: list[ReportLeg], half_width: float) -> float:
    """Return the distance from the centre at which no two roads overlap."""
    gap = min(
        (abs(cmath.phase(_outward(a) / _outward(b))) for a, b in combinations(legs, 2)), default=math.pi
    )
    return min(max(half_width / math.tan(max(gap, 0.01) / 2) + 26, _LEAST_RADIUS), _MOST_RADIUS)


def _at(point: complex) -> str:
    return f"{point.real:.1f},{point.imag:.1f}"


def _along(place: complex, out: complex, text: str, colour: str, weight: str) -> str:
    """Return text that runs outwards from a place, and is never upside down."""
    is_flipped = out.real < -0.2 or (out.real < 0.2 and out.imag > 0)
    angle_deg = math.degrees(cmath.phase(-out if is_flipped else out))
    return (
        f'<text transform="translate({_at(place)}) rotate({angle_deg:.1f})" dy="4.5" fill="{colour}" '
        f'font-weight="{weight}" text-anchor="{"end" if is_flipped else "start"}">{text}</text>'
    )


def _label(site: SiteReport, leg: ReportLeg, reach: float, arriving: str) -> tuple[str, list[complex]]:
    """Return the words at a leg's end, and the corners of their box."""
    name = _shortened(site.site.legs[site.legs.index(leg)].name or "", _NAME_LENGTH)
    lines = [*([name] if name else []), f"{leg.approach} in {arriving}"]
    half, out = complex(max(map(len, lines)) * _LETTER_WIDTH / 2, 8 * len(lines)), _outward(leg)
    centre = out * (reach + 8 + abs(out.real) * half.real + abs(out.imag) * half.imag)
    texts = (
        f'<text x="{centre.real:.1f}" y="{centre.imag - half.imag + 12 + 16 * row:.1f}" '
        f'text-anchor="middle">{escape(line)}</text>'
        for row, line in enumerate(lines)
    )
    return "".join(texts), [centre - half, centre + half]


def _arrow(
    start: complex, end: complex, first: ReportLeg, last: ReportLeg, width: float, colour: str, basis: str
) -> str:
    pull, out = max(abs(end - start) * 0.38, 26), _outward(last)
    neck, wing = end - out * (7 + width / 2), out * 1j * (3 + width / 2)
    curve = f"M{_at(start)} C{_at(start - _outward(first) * pull)} {_at(neck - out * pull)} {_at(neck)}"
    dashes = ' stroke-dasharray="9 3"' if basis == "estimated" else ""
    return (
        f'<g opacity="0.85"><path d="{curve}" fill="none" stroke="{colour}" '
        f'stroke-width="{width:.1f}"{dashes}/>'
        f'<path d="M{_at(end)} L{_at(neck + wing)} L{_at(neck - wing)}Z" fill="{colour}"/></g>'
    )


def _captions(summary: Summary, zone: str, simulated: bool) -> list[str]:
    vehicles = f"{words.volume(summary.vehicles, summary.basis)} vehicles"
    if isinstance(summary, PeakHour):
        title = f"{summary.half.capitalize()} peak, {words.day(summary.start)}, {words.hour(summary, zone)}"
        how = f"counted, PHF {summary.factor:.2f}" if summary.factor else "estimated, not counted"
        figures = f"{vehicles} {how}"
    elif summary.basis == "unknown":
        title, figures = "Not watched in this period", "Its volumes are not counted"
    else:
        title, figures = f"Seen in {words.duration(summary.watched_s)} watched", f"{vehicles} counted"
    others = [] if summary.heavy_share is None else [f"{words.percent(summary.heavy_share)} heavy"]
    if summary.basis == "counted":
        others.append(f"{summary.unassigned:,} unassigned")
    return [title, figures, ", ".join([*others, *["simulated traffic"] * simulated])]


def _shortened(text: str, length: int) -> str:
    return words.legible(text if len(text) <= length else text[: length - 1] + "…")


def _framed(drawing: str, corners: list[complex], name: str, captions: list[str]) -> str:
    left, right = round(min(c.real for c in corners)) - 10, round(max(c.real for c in corners)) + 10
    top, bottom = round(min(c.imag for c in corners)) - 76, round(max(c.imag for c in corners)) + 10
    title, *details = map(escape, captions)
    lines = "".join(f'<text y="{19 * row}">{line}</text>' for row, line in enumerate(details, 1))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{left} {top} {right - left} {bottom - top}" '
        f'width="{0.85 * (right - left):.0f}" height="{0.85 * (bottom - top):.0f}" '
        'role="img" font-family="Helvetica, Arial, sans-serif" font-size="14" fill="#1c2229">'
        f"<title>{escape(words.legible(name))}: {title}</title>"
        f'<rect x="{left}" y="{top}" width="100%" height="100%" fill="#fff"/>{drawing}'
        f'<g transform="translate({left + 8},{top + 20})"><text font-weight="bold">{title}</text>{lines}</g>'
        f'<g transform="translate({right - 20},{top + 48})"><path d="M0,0 L7,24 L0,19 L-7,24Z"/>'
        '<text y="-5" text-anchor="middle" font-weight="bold">N</text></g></svg>'
    )
