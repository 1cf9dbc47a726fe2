"""Vehicles and street clutter as solids, each drawn at random within the sizes of its kind."""

from collections.abc import Callable, Mapping
from random import Random

from cgrdqn.world.scanner.rays import Shape, Solid

VEHICLES = {"car": 78, "van": 12, "truck": 6, "bus": 4}
CLUTTER = {
    "tree": 18,
    "bush": 18,
    "hedge": 7,
    "wall": 7,
    "pole": 12,
    "people": 10,
    "cycle": 6,
    "bin": 6,
    "kiosk": 4,
    "shelter": 3,
    "skip": 3,
    "bench": 3,
    "heap": 3,
}
"""How common each kind is."""

_Parts = tuple[float, float, list[Solid]]
"""The length and width of the ground that a shape takes up, and its solids."""
_Between = Callable[[float, float], float]


def draw_shape(kinds: Mapping[str, float], draws: Random) -> Shape:
    """Return one of `kinds`, facing north. Python's generator is quicker than NumPy's for single draws."""
    [kind] = draws.choices(list(kinds), list(kinds.values()))
    length_m, width_m, solids = _SHAPES[kind](draws.uniform)
    return Shape(kind, length_m, width_m, solids, dark=0.6 * draws.random() ** 4)


def _wheels(length_m: float, width_m: float, size_m: float) -> list[Solid]:
    return [
        Solid(end * 0.31 * length_m, 0, size_m, 0.95 * width_m, 0, size_m, squareness=1.4) for end in (1, -1)
    ]


def _car(between: _Between) -> _Parts:
    length_m, height_m = between(3.3, 5), between(1.35, 1.5) + 0.4 * between(0, 1) ** 3
    width_m, waist_m = 1.15 + 0.14 * length_m + between(-0.1, 0.1), height_m * between(0.58, 0.68)
    bonnet_m, boot_m = length_m * between(0.14, 0.27), length_m * max(between(-0.15, 0.17), 0.01)
    cabin_m, middle_m = length_m - bonnet_m - boot_m, (boot_m - bonnet_m) / 2
    roof, narrowing = between(0.5, 0.72), between(0.68, 0.85)
    body = Solid(
        0, 0, length_m, width_m, between(0.15, 0.3), waist_m, between(0.9, 1), 0.96, between(1.2, 1.6)
    )
    cabin = Solid(middle_m, 0, cabin_m, 0.94 * width_m, waist_m - 0.05, height_m - 0.05, roof, narrowing)
    top = Solid(middle_m, 0, cabin_m * roof, 0.94 * width_m * narrowing, height_m - 0.12, height_m, 0.8, 0.85)
    seats = Solid(middle_m, 0, 0.4 * cabin_m, 0.7 * width_m, waist_m, height_m - 0.2, clear=0.5, rough_m=0.3)
    glass = cabin._replace(clear=between(0, 0.85))
    return length_m, width_m, [body, glass, top, seats, *_wheels(length_m, width_m, 0.62)]


def _van(between: _Between) -> _Parts:
    length_m, width_m, height_m = between(4.4, 6.5), between(1.8, 2.1), between(1.85, 2.7)
    bonnet_m, waist_m = between(0.5, 1), between(1, 1.25)
    body = Solid(0, 0, length_m, width_m, 0.25, waist_m, 0.98, 1, between(1.35, 1.7))
    upper = Solid(-bonnet_m / 2, 0, length_m - bonnet_m, width_m, waist_m - 0.1, height_m, between(0.8, 0.95))
    upper = upper._replace(top_width=between(0.8, 0.95), squareness=between(1.4, 1.7), clear=between(0, 0.2))
    return length_m, width_m, [body, upper, *_wheels(length_m, width_m, 0.7)]


def _truck(between: _Between) -> _Parts:
    length_m, width_m, cab_m = between(6, 13), between(2.2, 2.55), between(1.7, 2.3)
    cab = Solid((length_m - cab_m) / 2, 0, cab_m, 0.95 * width_m, 0.4, between(2.3, 3.3), 0.85, 0.92, 1.65)
    load = Solid(-cab_m / 2 - 0.1, 0, length_m - cab_m - 0.2, width_m, between(0.8, 1.2), between(2, 4))
    frame = Solid(0, 0, 0.95 * length_m, 0.7 * width_m, 0.45, 1.2)
    return length_m, width_m, [cab, load, frame, *_wheels(length_m, width_m, 1)]


def _bus(between: _Between) -> _Parts:
    length_m, width_m, height_m = between(8.5, 13.5), between(2.4, 2.55), between(2.8, 3.5)
    body = Solid(0, 0, length_m, width_m, 0.3, 1.3)
    windows = Solid(0, 0, length_m, width_m, 1.3, height_m - 0.5, clear=between(0, 0.6))
    roof = Solid(0, 0, length_m, width_m, height_m - 0.5, height_m, 0.97, 0.88)
    cooler = Solid(between(-3, 3), 0, 2.2, 1.7, height_m, height_m + between(0.05, 0.3))
    return length_m, width_m, [body, windows, roof, cooler, *_wheels(length_m, width_m, 1)]


def _leaves(between: _Between, solid: Solid, squareness: float) -> Solid:
    return solid._replace(squareness=squareness, clear=between(0, 0.4), rough_m=between(0.05, 0.45))


def _tree(between: _Between) -> _Parts:
    crown_m, bottom_m, trunk_m = between(2, 8), between(1.5, 4.5), between(0.15, 0.7)
    crown = Solid(
        0, 0, crown_m, crown_m * between(0.8, 1.2), bottom_m, bottom_m + crown_m * between(0.7, 1.5)
    )
    trunk = Solid(0, 0, trunk_m, trunk_m, 0, bottom_m + 1)
    return crown_m / 2, crown_m / 2, [trunk, _leaves(between, crown, 1)]


def _bush(between: _Between) -> _Parts:
    length_m, width_m, height_m = between(1, 5.5), between(0.8, 3), between(0.6, 2.8)
    lumps = [Solid(0, 0, length_m, width_m, -height_m * between(0, 0.8), height_m)]
    for _ in range(int(between(0, 4))):
        ahead_m, right_m = length_m * between(-0.3, 0.3), width_m * between(-0.25, 0.25)
        lumps.append(Solid(ahead_m, right_m, length_m / 2, 0.6 * width_m, 0, height_m * between(0.5, 1.4)))
    return length_m, width_m, [_leaves(between, lump, between(1, 1.25)) for lump in lumps]


def _hedge(between: _Between) -> _Parts:
    length_m, width_m = between(2, 14), between(0.5, 1.8)
    hedge = Solid(0, 0, length_m, width_m, -0.2, between(0.6, 2.4))
    return length_m, width_m, [_leaves(between, hedge, between(1.3, 1.8))]


def _wall(between: _Between) -> _Parts:
    """A wall, fence, rail or hoarding, which may turn a corner."""
    length_m, thick_m, height_m = between(1.5, 16), between(0.08, 0.45), between(0.6, 3)
    wall = Solid(0, 0, length_m, thick_m, height_m * max(between(-1.5, 0.6), 0), height_m)
    wall = wall._replace(clear=max(between(-0.8, 0.8), 0))
    if (wing_m := between(-6, 3)) < 0.8:
        return length_m, thick_m, [wall]
    wing = wall._replace(ahead_m=length_m / 2, length_m=thick_m, width_m=wing_m)
    return length_m, wing_m, [wall._replace(right_m=wing_m / 2), wing]


def _pole(between: _Between) -> _Parts:
    thick_m, height_m = between(0.06, 0.3), between(0.9, 7)
    sign = Solid(0, 0, 0.06, between(0.1, 1.6), max(height_m - between(0.3, 1.5), 0.5), height_m)
    return 0.5, 0.5, [Solid(0, 0, thick_m, thick_m, 0, height_m), sign]


def _person(between: _Between, ahead_m: float, right_m: float) -> Solid:
    return Solid(
        ahead_m, right_m, between(0.3, 0.6), between(0.45, 0.65), -0.2, between(1.2, 1.95), 0.7, 0.6, 1.2
    )


def _people(between: _Between) -> _Parts:
    count = 1 + int(6 * between(0, 1) ** 3)
    length_m, width_m = 0.7 * count, min(0.7 * count, 2)
    spots = [(length_m * between(-0.4, 0.4), width_m * between(-0.4, 0.4)) for _ in range(count)]
    return length_m, width_m, [_person(between, *spot) for spot in spots]


def _cycle(between: _Between) -> _Parts:
    """A cycle with its rider, or a rack of cycles."""
    cycle = Solid(0, 0, 1.8, between(0.2, 0.6), 0, between(0.9, 1.2), squareness=1.3, clear=between(0.1, 0.6))
    if (count := int(between(-4, 7))) < 1:
        return 1.8, 0.7, [cycle, _person(between, -0.1, 0)._replace(bottom_m=0.5)]
    return 1.8, 0.7 * count, [cycle._replace(right_m=0.7 * (i - (count - 1) / 2)) for i in range(count)]


def _bin(between: _Between) -> _Parts:
    count, each_m = int(between(1, 4)), between(0.6, 1.5)
    width_m, height_m = between(0.6, 1.3), between(0.9, 1.7)
    one = Solid(0, 0, 0.9 * each_m, width_m, 0, height_m, squareness=between(1.4, 1.8))
    bins = [one._replace(ahead_m=each_m * (i - (count - 1) / 2)) for i in range(count)]
    return count * each_m, width_m, bins


def _kiosk(between: _Between) -> _Parts:
    length_m, width_m = between(1.2, 5.5), between(1.2, 3.5)
    height_m, eaves_m = between(2.1, 3), between(0, 0.8)
    roof = Solid(0, 0, length_m + eaves_m, width_m + eaves_m, height_m, height_m + between(0.05, 0.8))
    walls = Solid(0, 0, length_m, width_m, 0, height_m)
    return roof.length_m, roof.width_m, [walls, roof._replace(top_width=between(0.05, 1))]


def _shelter(between: _Between) -> _Parts:
    length_m, width_m, height_m = between(3, 7), between(1.3, 2.2), between(2.2, 2.7)
    back = Solid(0, width_m / 2, length_m, 0.08, 0.1, height_m, clear=between(0, 0.8))
    end = Solid(length_m / 2, 0, 0.15, width_m, 0, height_m)
    return length_m, width_m, [back, end, Solid(0, 0, length_m, width_m, height_m, height_m + 0.12)]


def _skip(between: _Between) -> _Parts:
    """An open skip, as large as a car."""
    length_m, width_m, height_m = between(2.5, 5), between(1.5, 2.1), between(0.9, 1.6)
    sides = [Solid(0, side * width_m / 2, length_m, 0.1, 0, height_m) for side in (1, -1)]
    ends = [Solid(end * length_m / 2, 0, 0.1, width_m, 0, height_m) for end in (1, -1)]
    rubble = Solid(0, 0, length_m, width_m, 0, height_m * between(0.2, 1), rough_m=0.1)
    return length_m, width_m, [*sides, *ends, rubble]


def _bench(between: _Between) -> _Parts:
    """A bench, planter or cabinet."""
    length_m, width_m = between(0.8, 4), between(0.4, 1.6)
    back = Solid(0, 0.35 * width_m, length_m, 0.3 * width_m, 0, between(0.5, 1.6))
    return length_m, width_m, [Solid(0, 0, length_m, width_m, 0, between(0.35, 0.8)), back]


def _heap(between: _Between) -> _Parts:
    """A heap, or a bank of earth."""
    length_m, width_m = between(2, 10), between(1.5, 5)
    heap = Solid(0, 0, length_m, width_m, 0, between(0.4, 1.8), between(0.1, 0.8), between(0.1, 0.5), 1.5)
    return length_m, width_m, [heap._replace(rough_m=between(0, 0.15))]


def _building(between: _Between) -> _Parts:
    length_m, width_m, height_m = between(4, 22), between(4, 11), 2.4 + 14 * between(0, 1) ** 2
    roof = Solid(
        0, 0, length_m + 0.4, width_m + 0.4, height_m, height_m + between(0.1, 3), 1, between(0.05, 1)
    )
    porches = [
        Solid(
            length_m * between(-0.4, 0.4),
            side * width_m / 2,
            between(1, 4),
            between(0.3, 2),
            0,
            between(0.5, 3),
        )
        for side in (1, -1)
    ]
    return length_m, width_m + 1, [Solid(0, 0, length_m, width_m, 0, height_m), roof, *porches]


_SHAPES = {
    shape.__name__.removeprefix("_"): shape
    for shape in (
        *(_car, _van, _truck, _bus, _tree, _bush, _hedge, _wall, _pole),
        *(_people, _cycle, _bin, _kiosk, _shelter, _skip, _bench, _heap, _building),
    )
}
