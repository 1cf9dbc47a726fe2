"""The state of a dispatch: the sorties drafted so far, and what each need has had from them."""

import math
from collections import defaultdict
from dataclasses import dataclass

from cgrdqn.sorties.allocation import Quotas
from cgrdqn.sorties.demand import FIRST_GLANCE, LOOK_S, Need, Station
from cgrdqn.sorties.dispatch.fleet import Fleet
from cgrdqn.sorties.drafts import Block, Draft, RoundTrip

LEAST_SHARE = 0.01


@dataclass(frozen=True)
class Style:
    """The dispatcher's rules of thumb. No one setting suits every survey, so the search tries many."""

    patience: float = 1
    """A drone waits until it has the charge for this share of the stay that is wanted."""
    stagger: bool = False
    """Whether first stays are cut by different amounts, so that reliefs do not fall due together."""
    rationing: bool = True
    """Whether a stay ends when its station has had its quota."""
    detour: float = 1
    """A tour goes on to a site if that costs at most this many times the transit of a sortie of its own."""
    loyalty_s: float = 600
    """The delay that is accepted so as to use a dock with a quota for the station."""
    foresight: float = 1
    """An incident is served before any sortie that would land within this share of a recharge of it."""
    noise_s: float = 0


class Ledger:
    def __init__(self, block: Block, quotas: Quotas, style: Style) -> None:
        self.block, self.style, self.fleet = block, style, Fleet(block)
        self.drafts: list[Draft] = []
        self.quotas = {station: dict(docks) for station, docks in quotas.items()}
        self.open_s = {need: need.since_s for need in block.wanted.needs}
        """When each need's last visit ends."""
        self.given_s = dict.fromkeys(block.wanted.needs, 0.0)
        self.station_s: defaultdict[Station, float] = defaultdict(float)
        self.at_site: defaultdict[int, list[Need]] = defaultdict(list)
        wanted_s: defaultdict[Station, float] = defaultdict(float)
        for need in block.wanted.needs:
            wanted_s[need.station] += need.seconds
            self.at_site[need.station.site].append(need)
        self.share = dict.fromkeys(wanted_s, 1.0)
        """The share of its needs that each station's quotas cover."""
        for station, docks in quotas.items():
            self.share[station] = max(LEAST_SHARE, min(1, (1 + sum(docks.values())) / wanted_s[station]))
        self.first_stays = _first_stays(block) if style.stagger else {}
        self._single = {
            need for need in block.wanted.needs if need.is_one_look and self._fits_a_battery(need)
        }

    def left_s(self, need: Need) -> float:
        if need in self._single and self.given_s[need]:
            return 0
        return min(need.seconds - self.given_s[need], need.until_s - self.open_s[need])

    def stay_s(self, need: Need) -> float:
        """Return how much of what is left to give at one visit."""
        share = self.share[need.station]
        quota_s = need.seconds * share - self.given_s[need]
        is_rationed = self.style.rationing and quota_s > 0 and share < 1 and not self.is_whole(need)
        return min(self.left_s(need), max(LOOK_S, quota_s) if is_rationed else math.inf)

    def worth(self, need: Need) -> float:
        """Return the worth of the next second at a need's station."""
        had_s = self.station_s[need.station]
        for tier in self.block.wanted.tiers[need.station]:
            if (had_s := had_s - tier.seconds) < 0:
                return tier.worth
        return 0

    def is_starving(self, need: Need) -> bool:
        return self.share[need.station] < 1 and self.worth(need) >= FIRST_GLANCE

    def is_whole(self, need: Need) -> bool:
        """Return whether a need is to be met at one visit or not at all."""
        return need in self._single and not need.may_be_cut

    def take(self, draft: Draft) -> None:
        self.drafts.append(draft)
        self.fleet.fly(draft)
        for stop, set_off_s in zip(draft.stops, draft.departures_s, strict=False):
            need, leave_s = stop.need, math.floor(stop.leave_s + 1e-3)  # As it will be flown.
            from_s = max(set_off_s + stop.lead_s, self.open_s[need])
            given_s = max(0, leave_s - math.floor(from_s + 1e-3))
            self.given_s[need] += given_s
            self.station_s[need.station] += given_s
            self.open_s[need] = max(self.open_s[need], leave_s)
            quotas = self.quotas.setdefault(need.station, {})
            quotas[draft.dock] = quotas.get(draft.dock, 0) - given_s

    def _fits_a_battery(self, need: Need) -> bool:
        block = self.block
        docks, usable_wh = (
            block.nearest_docks[need.station.site],
            block.battery.usable_wh(block.battery.full_wh),
        )
        trips = (RoundTrip.of(block.fairest_hops, dock, block.place(need)) for dock in docks)
        return any(trip and trip.stay_s(usable_wh) >= need.seconds for trip in trips)


def _first_stays(block: Block) -> dict[Need, float]:
    """Return the share of a full stay that each unbroken watch begins with: 1/n to n/n among a dock's n."""
    groups = defaultdict(list)
    for need in block.wanted.needs:
        if need.is_unbroken and not need.is_one_look:
            groups[need.since_s, *block.nearest_docks[need.station.site][:1]].append(need)
    return {need: (at + 1) / len(needs) for needs in groups.values() for at, need in enumerate(needs)}
