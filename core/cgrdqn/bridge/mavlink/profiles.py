"""Profiles: the commands that switch a payload off, and on at each level."""

from collections.abc import Set
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from cgrdqn.bridge.mavlink.commands import Allowed, Command, check, not_allowed
from cgrdqn.errors import InputError, describe_invalid
from cgrdqn.files import parse_toml, read_text
from cgrdqn.model.settings import NOT_BOOLEAN, TOP_LEVEL, Frozen, Sensors, Watts, at_most

_SHIPPED = Path(__file__).parent / "shipped_profiles"
_MAX_BYTES = 1_000_000
BY_AUTOPILOT = {3: "ardupilot-camera", 12: "px4-trigger"}
LEVELS = range(1, TOP_LEVEL + 1)
_STOPPED_BY = {
    Allowed.IMAGE_START_CAPTURE: Allowed.IMAGE_STOP_CAPTURE,
    Allowed.VIDEO_START_CAPTURE: Allowed.VIDEO_STOP_CAPTURE,
    Allowed.VIDEO_START_STREAMING: Allowed.VIDEO_STOP_STREAMING,
}


def _allowed(name: object) -> Allowed:
    for command in Allowed:
        if name == command.value or str(name).strip().upper().removeprefix("MAV_CMD_") == command.name:
            return command
    raise ValueError(not_allowed(name))


class Entry(Frozen):
    command: Annotated[Allowed, BeforeValidator(_allowed)]
    params: Annotated[tuple[Annotated[float, NOT_BOOLEAN], ...], at_most(7)] = ()
    """Those left out are 0."""

    @property
    def whole(self) -> Command:
        return Command(self.command, (*self.params, *[0.0] * (7 - len(self.params))))

    @model_validator(mode="after")
    def _has_a_lasting_effect(self) -> Self:
        first, second, third, *_ = self.whole.params
        if self.command == Allowed.IMAGE_START_CAPTURE and (second <= 0 or third):
            raise ValueError("IMAGE_START_CAPTURE needs an interval above 0 and a count of 0")
        if self.command == Allowed.DO_SET_CAM_TRIGG_INTERVAL and first <= 0:
            raise ValueError("an interval of 0 is ignored, not off. Switch with DO_TRIGGER_CONTROL")
        if self.command == Allowed.DO_TRIGGER_CONTROL and first not in (0, 1):
            raise ValueError("DO_TRIGGER_CONTROL's first parameter must be 0 or 1")
        return self


_Entries = Annotated[tuple[Entry, ...], Field(min_length=1), at_most(8)]


def _switches(entries: _Entries) -> dict[tuple[int, float], bool]:
    """Return whether these commands leave each camera, stream or relay on."""
    state: dict[tuple[int, float], bool] = {}
    for entry in entries:
        kind, (first, second, _, fourth, *_) = entry.command, entry.whole.params
        if kind == Allowed.DO_SET_RELAY:
            state[kind, first] = bool(second)
        elif kind == Allowed.DO_TRIGGER_CONTROL:
            state[kind, fourth] = bool(first)
        elif kind != Allowed.DO_SET_CAM_TRIGG_INTERVAL:
            state[_STOPPED_BY.get(kind, kind), first] = kind in _STOPPED_BY
    return state


class Profile(Frozen):
    format: Literal[1]
    sensors: Sensors
    unit_power_w: Watts = 10
    component: Annotated[int, Field(ge=1, le=255), NOT_BOOLEAN] | None = None
    """The component that gets the commands, if not the autopilot. Never 0, which is a broadcast."""
    off: _Entries
    level_1: _Entries
    level_2: _Entries
    level_3: _Entries

    @property
    def by_level(self) -> tuple[_Entries, ...]:
        return self.off, self.level_1, self.level_2, self.level_3

    def commands(self, level: int) -> list[Command]:
        return [entry.whole for entry in self.by_level[level]]

    def uses(self, kind: Allowed) -> bool:
        return any(entry.command == kind for entries in self.by_level for entry in entries)

    @cached_property
    def takes_stills(self) -> bool:
        return self.uses(Allowed.IMAGE_START_CAPTURE) or self.uses(Allowed.DO_TRIGGER_CONTROL)

    @cached_property
    def relays(self) -> frozenset[int]:
        return frozenset(int(params[0]) for kind, params in self.commands(0) if kind == Allowed.DO_SET_RELAY)

    @property
    def intervals_s(self) -> dict[int, float]:
        """The time between pictures, for each level that sets one."""
        intervals_s = {}
        for level in LEVELS:
            for kind, params in self.commands(level):
                if kind == Allowed.IMAGE_START_CAPTURE:
                    intervals_s[level] = params[1]
                elif kind == Allowed.DO_SET_CAM_TRIGG_INTERVAL:
                    intervals_s[level] = params[0] / 1000
        return intervals_s

    @cached_property
    def power_levels(self) -> tuple[int, int, int] | None:
        """For each level, the lowest with the same commands, and so the same power. None if all differ."""
        commands = [sorted(self.commands(level)) for level in LEVELS]
        first, second, third = (commands.index(each) + 1 for each in commands)
        return None if (first, second, third) == tuple(LEVELS) else (first, second, third)

    @model_validator(mode="after")
    def _off_undoes_every_level(self) -> Self:
        off, *levels = map(_switches, self.by_level)
        if any(off.values()):
            raise ValueError("off switches something on. For an active-low relay, invert it on the autopilot")
        for level, state in enumerate(levels, 1):
            if not any(state.values()):
                raise ValueError(f"level_{level} switches nothing on")
            if state.keys() != off.keys():
                raise ValueError(f"level_{level} and off must switch the same cameras, streams and relays")
        return self


def load_profile(name_or_file: str, relays: Set[int] | None) -> Profile:
    """Return a shipped profile, or a file's. `relays` are those allowed, or None in shadow mode."""
    shipped = {path.stem: path for path in sorted(_SHIPPED.glob("*.toml"))}
    path = shipped.get(name_or_file, Path(name_or_file))
    if not path.exists():
        raise InputError(f"{name_or_file}: no such profile. Give a file, or one of {', '.join(shipped)}")
    text = read_text(path, _MAX_BYTES)
    try:
        profile = Profile.model_validate(parse_toml(text))
        for level in range(len(profile.by_level)):
            for command in profile.commands(level):
                check(command, set(range(256)) if relays is None else relays)
    except ValidationError as error:
        raise InputError(f"{name_or_file}: {describe_invalid(error.errors())}") from None
    except InputError as error:
        raise InputError(f"{name_or_file}: {error}") from None
    return profile
