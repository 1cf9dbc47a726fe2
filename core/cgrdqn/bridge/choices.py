"""The operator's choices for each aircraft, read from the bridge's options."""

import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field

from cgrdqn.bridge.mavlink.links import OWN_SYSTEM
from cgrdqn.bridge.mavlink.profiles import Profile, load_profile
from cgrdqn.errors import InputError
from cgrdqn.protocol.reports import checked_drone_id

_EVERY_SYSTEM = frozenset(range(1, 256))
_SYSTEMS = r"\d{1,3}(?:-\d{1,3})?(?:, ?\d{1,3}(?:-\d{1,3})?)*"


@dataclass(frozen=True)
class Choices:
    switched: Set[int] = frozenset()
    """The system ids whose payloads are switched. All others are only watched."""
    profiles: Mapping[int, Profile] = field(default_factory=dict)
    names: Mapping[int, str] = field(default_factory=dict)
    relays: Set[int] | None = None
    """The relays that may be switched. None in shadow mode, where nothing at all is sent."""
    own_system: int = OWN_SYSTEM


def read_choices(
    send: bool,
    only: str | None,
    profiles: Sequence[str],
    names: Sequence[str],
    allow_relay: Sequence[int],
    own_system: int | None = None,
) -> Choices:
    relays = frozenset(allow_relay) if send else None
    switched = (_EVERY_SYSTEM if only is None else _systems(only)) if send else frozenset()
    general: dict[int, Profile] = {}
    particular: dict[int, Profile] = {}
    for text in profiles:
        if found := re.fullmatch(f"({_SYSTEMS})=(.+)", text):
            particular |= dict.fromkeys(_systems(found[1]), load_profile(found[2], relays))
        elif general:
            raise InputError("only one --profile can be for every aircraft. Write others as SYSTEMS=NAME")
        else:
            general = dict.fromkeys(_EVERY_SYSTEM, load_profile(text, relays))
    ids = {system: f"mav{system}" for system in _EVERY_SYSTEM}
    for text in names:
        system, _, name = text.partition("=")
        try:
            ids |= dict.fromkeys(_systems(system), checked_drone_id(name))
        except ValueError as error:
            raise InputError(f"--name {text!r}: expected SYSTEM=ID, where {error}") from None
    if len(set(ids.values())) < len(ids):
        raise InputError("--name gives two systems the same id")
    return Choices(switched, general | particular, ids, relays, own_system or OWN_SYSTEM)


def _systems(text: str) -> frozenset[int]:
    if re.fullmatch(_SYSTEMS, text):
        spans = [[int(end) for end in part.split("-")] for part in text.split(",")]
        if all(1 <= span[0] <= span[-1] <= 255 for span in spans):
            return frozenset(system for span in spans for system in range(span[0], span[-1] + 1))
    raise InputError(f"expected system ids from 1 to 255, such as 3 or 1-4,7, and got {text!r}")
