"""Cuts a large frame into overlapping tiles, and joins what was found in them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from cgrdqn.model.arrays import Floats
from cgrdqn.perception.camera.boxes import Boxes, area, common, iou, joined

MAX_TILES = 64
"""A frame that would need more is shrunk until these cover it."""
OVERLAP = 0.2
"""The least share of a tile that its neighbour repeats."""
_MIN_WHOLE_SCALE = 0.8
"""A frame that fits the network at this scale is not cut."""
_CUT_PX, _CLEAR_PX = 3, 16
"""A box this near a seam was cut by it, and one this far from it surely was not. In the network's pixels."""
_SAME_IOU = 0.5


@dataclass(frozen=True)
class Tiling:
    windows_px: Floats
    """(n, 4) boxes. The whole frame comes first, and then any tiles."""
    scale: float
    """The network's pixels for each of the frame's, in the closest view."""


def lay_out(frame_px: tuple[int, int], input_px: tuple[int, int], tiled: bool) -> Tiling:
    """Return the windows of a frame to run the network on. Both sizes are width and height."""
    whole = [(0, 0, *frame_px)]
    fit = min(input_px[0] / frame_px[0], input_px[1] / frame_px[1])
    if not tiled or fit >= _MIN_WHOLE_SCALE:
        return Tiling(np.array(whole, float), fit)
    scale = 1.0
    while True:
        across, down = (_spans(frame_px[axis], round(input_px[axis] / scale)) for axis in (0, 1))
        if len(across) * len(down) <= MAX_TILES:
            tiles = [(left, top, right, bottom) for top, bottom in down for left, right in across]
            return Tiling(np.array(whole + tiles, float), scale)
        scale *= 0.95


def _spans(length_px: int, tile_px: int) -> list[tuple[int, int]]:
    if length_px <= tile_px:
        return [(0, length_px)]
    count = 1 + math.ceil((length_px - tile_px) / (tile_px * (1 - OVERLAP)))
    return [(start, start + tile_px) for start in map(round, np.linspace(0, length_px - tile_px, count))]


def merge(tiling: Tiling, found: Sequence[Boxes]) -> Boxes:
    """Return one box for each object, given each window's boxes in the frame's pixels."""
    windows = tiling.windows_px
    if len(windows) == 1:
        return found[0]
    # Boxes from the whole, shrunken frame are used only for objects that may not fit in one tile.
    tile_px = (windows[1, 2:] - windows[1, :2]).max()
    large = found[0].sides_px.max(axis=1) > OVERLAP * tile_px - 2 * _CUT_PX / tiling.scale
    found = [found[0].only(large), *found[1:]]
    boxes, view = joined(found), np.repeat(np.arange(len(found)), [len(part) for part in found])
    from_seam_px = _clearance_px(boxes.corners_px, windows[view], windows[0])
    clearance = np.minimum(from_seam_px * tiling.scale, _CLEAR_PX)
    clearance[view == 0] = _CUT_PX  # Ranks above a box cut by a seam, and below a tile's uncut one.
    corners, kept = boxes.corners_px.copy(), []
    for group in _same_objects(windows, found):
        best = max(group, key=lambda box: (clearance[box], boxes.confidence[box]))
        if clearance[best] < _CUT_PX:
            corners[best] = [*corners[group, :2].min(axis=0), *corners[group, 2:].max(axis=0)]
            room_px = _clearance_px(corners[best], windows[1:], windows[0]).max()
            if len(group) == 1 and room_px * tiling.scale >= _CLEAR_PX:
                continue  # A fragment at a seam, which the tile with a full view of it did not confirm.
        kept.append(best)
    kept.sort(key=lambda box: (-boxes.confidence[box], box))
    return Boxes(corners, boxes.confidence, boxes.kind).only(np.array(kept, np.int64))


def _clearance_px(corners: Floats, windows: Floats, frame: Floats) -> Floats:
    """Return each box's distance from the nearest seam of its window. The frame's edges are not seams."""
    gaps: Floats = np.where(windows == frame, np.inf, (corners - windows) * [1, 1, -1, -1]).min(axis=-1)
    return gaps


def _same_objects(windows: Floats, found: Sequence[Boxes]) -> list[list[int]]:
    """Return the boxes grouped by object. Two are one object if they agree where their windows overlap."""
    starts = np.cumsum([0, *map(len, found)]).tolist()
    objects = DisjointSet(range(starts[-1]))
    for pair in combinations(np.flatnonzero(np.diff(starts)).tolist(), 2):
        shared = common(windows[pair[0]], windows[pair[1]])
        if area(shared):
            first, second = (common(found[window].corners_px, shared) for window in pair)
            rows, columns = np.flatnonzero(area(first)), np.flatnonzero(area(second))
            for row, column in np.argwhere(iou(first[rows, None], second[columns]) > _SAME_IOU):
                objects.merge(starts[pair[0]] + int(rows[row]), starts[pair[1]] + int(columns[column]))
    return [sorted(group) for group in objects.subsets()]
