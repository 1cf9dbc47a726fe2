"""Sums over slots, from which every total is worked out, and what each site achieved in one slot."""

import zlib
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import AliasChoices, BaseModel, Field

from cgrdqn.protocol.answers import SiteAchieved

_BY_SITE = ("planned_unmet_s", "achieved_unmet_s")


def planned(name: str, **options: Any) -> Any:
    """Return the field `planned_NAME`, which release 0.2 stored as `NAME`."""
    return Field(validation_alias=AliasChoices(f"planned_{name}", name), **options)


class Tally(BaseModel):
    """The totals of one slot, or the sums over several. Shares and accuracies are sums, not means."""

    first_slot: int
    last_slot: int
    slots: int = 1
    fallbacks: int
    planned_met_share: float = planned("met_share")
    planned_accuracy: float = planned("accuracy")
    planned_unmet_s: dict[str, float] = planned("unmet_s")
    achieved_slots: int = 0
    """The slots that the achieved figures cover. Those that release 0.2 decided have none."""
    achieved_met_share: float = 0
    achieved_accuracy: float = 0
    achieved_unmet_s: dict[str, float] = {}
    commanded_wh: float
    sensing_wh: float
    always_on_wh: float
    flight_wh: float


def added(tallies: Sequence[Tally]) -> Tally:
    by_site = {name: Counter[str]() for name in _BY_SITE}
    for name, seconds in by_site.items():
        for tally in tallies:
            seconds.update(getattr(tally, name))
    sums = {
        name: sum(getattr(tally, name) for tally in tallies)
        for name in Tally.model_fields
        if name not in ("first_slot", "last_slot", *_BY_SITE)
    }
    return Tally(
        first_slot=min(tally.first_slot for tally in tallies),
        last_slot=max(tally.last_slot for tally in tallies),
        **sums | by_site,
    )


class Achievement(BaseModel):
    """An ended slot's achieved accuracy, as stored. Its sites are in the order of that slot's schedule."""

    slot: int
    accuracy: float
    sites_crc: int
    """Stands for the sites' ids, which would take more room than all the rest."""
    site_accuracy: list[float]
    unmet: list[int]
    """Indices into `site_accuracy`."""

    def by_site(self, ids: Sequence[str]) -> list[SiteAchieved] | None:
        """Return each site's figure, or None if these are not the slot's sites."""
        if crc_of(ids) != self.sites_crc:
            return None
        unmet = set(self.unmet)
        return [
            SiteAchieved(id=name, accuracy=accuracy, met=index not in unmet)
            for index, (name, accuracy) in enumerate(zip(ids, self.site_accuracy, strict=True))
        ]


def crc_of(site_ids: Sequence[str]) -> int:
    return zlib.crc32("\0".join(site_ids).encode())


class Postings(NamedTuple):
    """What one commit writes: tallies by ended slot and by hour since 1970, and achievements by slot."""

    slots: dict[int, Tally]
    hours: dict[int, Tally]
    achievements: dict[int, Achievement]
