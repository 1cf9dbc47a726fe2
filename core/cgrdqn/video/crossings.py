"""Counts the vehicles of a video that cross lines drawn on its first frame."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from cgrdqn.counting.lines import Line, LineCounter
from cgrdqn.errors import InputError, describe_invalid
from cgrdqn.files import read_text
from cgrdqn.model.settings import NOT_BOOLEAN, Name, at_most
from cgrdqn.video.follower import Step
from cgrdqn.video.tracker import ENDED_S

MAX_BYTES, MAX_LINES = 1_000_000, 100
_MARGIN_LENGTHS = 0.25
"""A waiting vehicle's box shakes by less than this."""
_Coordinate = Annotated[float, Field(ge=-1e6, le=1e6), NOT_BOOLEAN]


class _Written(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: Name
    start: tuple[_Coordinate, _Coordinate] = Field(alias="from")
    to: tuple[_Coordinate, _Coordinate]


_FILE: TypeAdapter[tuple[_Written, ...]] = TypeAdapter(
    Annotated[tuple[_Written, ...], Field(min_length=1), at_most(MAX_LINES)]
)


def read_lines(path: Path) -> list[Line]:
    try:
        written = _FILE.validate_json(read_text(path, MAX_BYTES))
    except ValidationError as error:
        raise InputError(
            f"{path}: {describe_invalid(error.errors())}. "
            'Expected a list such as [{"id": "north", "from": [10, 200], "to": [300, 200]}]'
        ) from None
    for number, line in enumerate(written):
        if line.start == line.to:
            raise InputError(f"{path}: the line {line.id!r} ends where it starts")
        if any(line.id == earlier.id for earlier in written[:number]):
            raise InputError(f"{path}: two lines have the id {line.id!r}")
    return [Line(line.id, line.start, line.to) for line in written]


class Crossings:
    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines = lines
        self._counter: LineCounter | None = None
        self._last_seen_s: dict[int, float] = {}

    def add(self, step: Step) -> None:
        if not step.points or not step.placement or step.placement.scene:
            return
        if not self._counter:
            length_px = float(np.median(step.boxes.sides_px.max(axis=1)))
            self._counter = LineCounter(self._lines, _MARGIN_LENGTHS * length_px)
        for point in step.points:
            self._counter.add(point.track, [(point.x_px, point.y_px)])
            self._last_seen_s[point.track] = point.time_s
        for track, seen_s in list(self._last_seen_s.items()):
            if seen_s < step.frame.time_s - ENDED_S:
                self._counter.end(track)
                del self._last_seen_s[track]

    def finish(self) -> dict[str, tuple[int, int]]:
        """Return each line's crossings forward and backward, by its id."""
        counter = self._counter or LineCounter(self._lines, 0)
        for track in self._last_seen_s:
            counter.end(track)
        totals = zip(self._lines, counter.forward, counter.backward, strict=True)
        return {line.id: (forward, backward) for line, forward, backward in totals}
