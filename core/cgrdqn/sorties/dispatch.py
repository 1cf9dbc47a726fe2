"""A first plan, by list scheduling: the need that is most overdue gets the best drone for it."""

import heapq
import math
from bisect import bisect_right, insort
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np

from cgrdqn.sorties.allocation import Quotas
from cgrdqn.sorties.demand import LOOK_S, Need, Station
from cgrdqn.sorties.drafts import HANDOVER_S, Block, Draft, Stop
from cgrdqn.sorties.sky import Opening

_GOLDEN = (5**0.5 - 1) / 2
_NEIGHBOURS = 12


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
    noise_s: float = 0


class _Offer(NamedTuple):
    cost: float
    draft: Draft


class Dispatcher:
    def __init__(self, block: Block, quotas: Quotas, style: Style, rng: Random) -> None:
        self._block, self._battery, self._style, self._rng = block, block.battery, style, rng
        self._quotas = {station: dict(docks) for station, docks in quotas.items()}
        self._docks = [dict(drones) for drones in block.docks]
        self._next_drone = [self._soonest_charged(dock) for dock in range(len(block.docks))]
        self._lanes = sorted((free_s, lane) for lane, free_s in enumerate(block.lanes_s))
        needs = block.wanted.needs
        self._open_s = {need: need.since_s for need in needs}
        self._given_s = dict.fromkeys(needs, 0.0)
        self._at_site: dict[int, list[Need]] = {}
        self._station_s: Counter[Station] = Counter()
        wanted_s: dict[Station, float] = {}
        for need in needs:
            wanted_s[need.station] = wanted_s.get(need.station, 0) + need.seconds
            self._at_site.setdefault(need.station.site, []).append(need)
        self._share = {s: max(0.01, min(1, (1 + sum(quotas[s].values())) / wanted_s[s])) for s in wanted_s}
        self._first_stays = 0
        self.drafts: list[Draft] = []

    def run(self, kept: Iterable[Draft] = ()) -> list[Draft]:
        """Return the `kept` drafts, which are in order of launch, and as many more as can follow them."""
        for draft in kept:
            self._take(draft)
        queue = [(self._due(need), at, need) for at, need in enumerate(self._block.wanted.needs)]
        heapq.heapify(queue)
        while queue:
            (_, _, _, given_s), at, need = heapq.heappop(queue)
            if given_s == self._station_s[need.station]:  # Otherwise it has been served since it was queued.
                if self._left_s(need) < 1 or not (draft := self._best_draft(need)):
                    continue
                self._take(self._toured(draft))
            heapq.heappush(queue, (self._due(need), at, need))
        return self.drafts

    def _due(self, need: Need) -> tuple[float, float, float, int]:
        """Return a need's place in the queue: by stride scheduling, then by what its station is owed."""
        station, given_s = need.station, self._station_s[need.station]
        pace = (need.until_s - need.since_s) / (need.seconds * self._share[station])
        due_s = max(self._open_s[need], need.since_s + self._given_s[need] * pace)
        worth, owed_s = 0.0, -float(given_s)
        for tier in self._block.wanted.tiers[station]:
            if (owed_s := owed_s + tier.seconds) > 0:
                worth = tier.worth
                break
        unwanted_s = (need.until_s - need.since_s) * (self._share[station] <= 0.01)
        return (
            due_s + unwanted_s + self._style.noise_s * self._rng.random(),
            -worth,
            self._rng.random(),
            given_s,
        )

    def _left_s(self, need: Need) -> float:
        return min(need.seconds - self._given_s[need], need.until_s - self._open_s[need])

    def _stay_s(self, need: Need) -> float:
        """Return how much of what is left to give at one visit."""
        quota_s = need.seconds * self._share[need.station] - self._given_s[need]
        is_rationed = self._style.rationing and quota_s > 0 and self._share[need.station] < 1
        return min(self._left_s(need), max(LOOK_S, quota_s) if is_rationed else math.inf)

    def _soonest_charged(self, dock: int) -> tuple[str, int] | None:
        battery = self._battery
        choices = ((battery.rested_s(drone), name) for name, drone in self._docks[dock].items())
        best = min(choices, key=lambda choice: choice[0], default=None)
        return best and (best[1], battery.fullest(self._docks[dock][best[1]]))

    def _best_draft(self, need: Need) -> Draft | None:
        block, style, best = self._block, self._style, None
        sky, quotas = block.sky, self._quotas[need.station]
        first = sky.spell_at(max(block.now_s, self._open_s[need] - sky.longest_flight_s / 2))
        for dock in block.nearest_docks[need.station.site]:
            extra = style.loyalty_s * (quotas.get(dock, 0) < 1) + style.noise_s * self._rng.random()
            if best and extra >= best.cost:
                continue
            for spell in range(first, sky.spell_at(need.until_s) + 1):
                if best and sky.spells[spell].since_s > best.draft.stops[0].leave_s:
                    break
                for opening in sky.openings(spell):
                    offer = self._offer(need, dock, opening)
                    if offer and (not best or offer.cost + extra < best.cost):
                        best = _Offer(offer.cost + extra, offer.draft)
        if not best:
            return None
        draft, stop = best.draft, best.draft.stops[0]
        if style.stagger and need.is_unbroken and not self._given_s[need] and stop.leave_s < need.until_s:
            self._first_stays += 1
            spare_s = max(0, stop.leave_s - draft.arrivals_s[0] - LOOK_S)
            stop = stop._replace(leave_s=stop.leave_s - spare_s * (self._first_stays * _GOLDEN % 1))
        return draft._replace(stops=(stop,))

    def _offer(self, need: Need, dock: int, opening: Opening) -> _Offer | None:
        """Return the sortie that a dock's next drone could fly to a need, and how poorly it serves it."""
        battery, hops, place = self._battery, opening.hops, self._block.place(need)
        out, home = hops.between(dock, dock, place), hops.between(dock, place, dock)
        if not (out and home and (chosen := self._next_drone[dock])):
            return None
        drone = self._docks[dock][chosen[0]]
        pack, open_s = drone.packs[chosen[1]], self._open_s[need]
        lead_s, end_s = out.seconds + HANDOVER_S, min(need.until_s, opening.until_s - home.seconds)
        transit_wh = out.energy_wh + home.energy_wh + HANDOVER_S * hops.station_wh_s

        def stay_s(charge_wh: float) -> float:
            return (battery.usable_wh(charge_wh) - transit_wh) / hops.station_wh_s

        def ready_s(for_s: float) -> float:
            return battery.charged_by_s(pack, battery.needed_wh(transit_wh + for_s * hops.station_wh_s))

        wanted_s = min(self._stay_s(need), stay_s(battery.full_wh))
        least_s = min(LOOK_S, wanted_s)
        if wanted_s < 1:
            return None
        launch_s = max(
            self._block.now_s,
            opening.since_s,
            open_s - lead_s,
            drone.landed_s + battery.turnaround_s,
            self._lanes[0][0] if self._lanes else 0,
            ready_s(least_s / 2),
        )
        # Near the end, a drone waits only until its charge will last for the time that is left.
        gaining = battery.charge_wh_s / battery.margin / hops.station_wh_s
        short_s = end_s - launch_s - lead_s - stay_s(battery.charge_at(pack, launch_s))
        patient_s = ready_s(max(least_s, self._style.patience * wanted_s))
        launch_s = max(launch_s, min(patient_s, launch_s + short_s / (1 + gaining)))
        given_s = min(wanted_s, stay_s(battery.charge_at(pack, launch_s)), end_s - launch_s - lead_s)
        if given_s < max(1, least_s / 2 - 1):
            return None
        lane = self._lanes[bisect_right(self._lanes, (launch_s, math.inf)) - 1][1] if self._lanes else 0
        stop = Stop(need, out, launch_s + lead_s + given_s)
        late_s = (launch_s + lead_s - open_s) * (1 if need.is_unbroken else 0.2)
        cost = late_s + (out.seconds + home.seconds + self._stay_s(need) - given_s) / 4
        cost -= max(0, self._stay_s(need) - self._block.sky.longest_flight_s) / 4
        return _Offer(cost, Draft(dock, *chosen, lane, opening, launch_s, (stop,), home))

    def _toured(self, draft: Draft) -> Draft:
        """Return the draft with further stops, for as long as its battery lasts and they pay."""
        pack = self._docks[draft.dock][draft.drone].packs[draft.pack]
        usable_wh = self._battery.usable_wh(self._battery.charge_at(pack, draft.launch_s))
        while usable_wh - draft.energy_wh > LOOK_S / 2 * draft.opening.hops.station_wh_s:
            sites_m = self._block.distance_m[self._block.place(draft.stops[-1].need), len(self._docks) :]
            near = np.argsort(sites_m, kind="stable")[: 4 * _NEIGHBOURS].tolist()
            needs = (need for site in near for need in self._at_site.get(site, ()))
            offers = []
            for need in needs:
                if offer := self._extended(draft, need, usable_wh):
                    offers.append(offer)
                    if len(offers) == _NEIGHBOURS:
                        break
            if not offers:
                break
            draft = min(offers, key=lambda offer: offer.cost).draft
        return draft

    def _extended(self, draft: Draft, need: Need, usable_wh: float) -> _Offer | None:
        last, hops, dock = draft.stops[-1], draft.opening.hops, draft.dock
        if (
            need.until_s <= last.leave_s
            or self._open_s[need] > last.leave_s + LOOK_S
            or self._left_s(need) < 1
        ):
            return None
        if any(stop.need is need for stop in draft.stops):
            return None
        place = self._block.place(need)
        hop, home = hops.between(dock, self._block.place(last.need), place), hops.between(dock, place, dock)
        if not (hop and home):
            return None
        arrive_s = last.leave_s + hop.seconds
        from_s = max(arrive_s + HANDOVER_S, self._open_s[need])
        spare_wh = usable_wh - draft.energy_wh + draft.home.energy_wh - hop.energy_wh - home.energy_wh
        leave_s = min(
            from_s + self._stay_s(need),
            arrive_s + spare_wh / hops.station_wh_s,
            need.until_s,
            draft.opening.until_s - home.seconds,
        )
        if leave_s - from_s < max(1, min(LOOK_S / 2, self._stay_s(need) - 1)):
            return None
        detour_s = from_s - last.leave_s + home.seconds - draft.home.seconds
        alone_s = min(self._stay_s(need), self._block.sky.longest_flight_s)
        cost = detour_s / (leave_s - from_s) / ((2 * home.seconds + HANDOVER_S) / alone_s)
        if cost > self._style.detour:
            return None
        cost += self._given_s[need] / (need.seconds * self._share[need.station]) * self._style.detour
        return _Offer(cost, draft._replace(stops=(*draft.stops, Stop(need, hop, leave_s)), home=home))

    def _take(self, draft: Draft) -> None:
        self.drafts.append(draft)
        for stop, arrive_s in zip(draft.stops, draft.arrivals_s, strict=True):
            need, quotas = stop.need, self._quotas[stop.need.station]
            given_s = max(0, stop.leave_s - max(arrive_s + HANDOVER_S, self._open_s[need]))
            self._given_s[need] += given_s
            self._station_s[need.station] += math.ceil(given_s)
            self._open_s[need] = max(self._open_s[need], stop.leave_s)
            quotas[draft.dock] = quotas.get(draft.dock, 0) - given_s
        drones, flight = self._docks[draft.dock], (draft.launch_s, draft.land_s, draft.energy_wh)
        drones[draft.drone] = self._battery.after(drones[draft.drone], draft.pack, *flight)
        self._next_drone[draft.dock] = self._soonest_charged(draft.dock)
        if self._lanes:
            self._lanes = [lane for lane in self._lanes if lane[1] != draft.lane]
            insort(self._lanes, (draft.land_s + 1, draft.lane))
