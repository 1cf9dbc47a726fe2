"""How far an episode's counts, and the forecast made from them, are from the true traffic."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from math import ceil
from zoneinfo import ZoneInfo

import numpy as np

from cgrdqn.counting import CONTEXT_S, bin_of, count_watches, propose_legs
from cgrdqn.counting.legs import directions
from cgrdqn.counting.watches import TimedWatch
from cgrdqn.model.site import WatchedSite
from cgrdqn.protocol.counting.counts import BIN_S, CountBin, Direction
from cgrdqn.traffic.forecast import forecast
from cgrdqn.world.vehicles.simulated import legs_deg_of
from cgrdqn.world.vehicles.truth import Passage
from cgrdqn.world.watched_episode import Uplink
from cgrdqn.world.world import LEAD_IN_SLOTS, SlotResult, World

_ONE_SITE_IN, _MOST_SITES = 10, 5
_MARGIN_S = 10
"""Left out at each end, as a vehicle is counted only if it is seen to come and to go."""
_A_WEDNESDAY = datetime(2026, 6, 3, tzinfo=UTC)


def counted_sites(sites: int) -> int:
    """Return how many sites an episode counts at. Counting one costs about as much as scheduling ten."""
    return min(ceil(sites / _ONE_SITE_IN), _MOST_SITES)


class CountErrors:
    """Counts an episode's last quarter-hour, or all of a shorter one, at sites that its seed draws."""

    def __init__(self, world: World) -> None:
        self._world, scenario, sites = world, world.scenario, len(world.site_ids)
        rng = np.random.default_rng([world.seed, 0, 11])
        self._sites: list[int] = rng.choice(sites, counted_sites(sites), replace=False).tolist()
        length_s = scenario.episode_slots * scenario.slot_s
        margin_s = min(_MARGIN_S, length_s / 4)
        self._until_s = LEAD_IN_SLOTS * scenario.slot_s + length_s - margin_s
        self._since_s = self._until_s - min(BIN_S, length_s - 2 * margin_s)
        # The count ends as a bin does, at about the time of day that the traffic follows.
        end_s = BIN_S * round((world.traffic.start_hour * 3600 + self._until_s) / BIN_S)
        self._end = _A_WEDNESDAY + timedelta(seconds=end_s)
        self._start_s = self._end.timestamp() - self._until_s
        self._uplink = Uplink(world, self._start_s, sites=self._sites)

    def add(self, result: SlotResult) -> None:
        if (result.slot + 1) * self._world.scenario.slot_s > self._since_s - CONTEXT_S:
            self._uplink.add(result)

    def finish(self) -> dict[str, float]:
        """Return the share of the time watched, and the two errors as shares of the true vehicles."""
        watches = self._uplink.finish()
        watched_s, miscounted, passed, unforeseen, following = np.sum(
            [self._at_site(site, watches) for site in self._sites], axis=0
        ).tolist()
        return {
            "watched_share": watched_s / len(self._sites) / (self._until_s - self._since_s),
            "count_error": miscounted / max(1, passed),
            "forecast_error": unforeseen / max(1, following),
        }

    def _at_site(self, index: int, watches: Sequence[TimedWatch]) -> tuple[float, ...]:
        world, site = self._world, self._world.placement.sites[index]
        site = site.model_copy(update={"legs": site.legs or propose_legs(site, watches)})
        tally = count_watches(site, watches, self._start_s + self._since_s, self._end.timestamp())
        counted = bin_of(site.id, self._end - timedelta(seconds=BIN_S), [tally])
        passed = world.vehicles.passages(index, self._since_s, self._until_s)
        following = len(world.vehicles.passages(index, self._until_s, self._until_s + BIN_S))
        (ahead,) = forecast(site, [counted], self._end - timedelta(milliseconds=1), ZoneInfo("UTC"), steps=1)
        unforeseen = abs((ahead.flow_vph or 0) * BIN_S / 3600 - following)
        return tally.watched_s, miscounted(site, counted, passed), len(passed), unforeseen, following


def miscounted(site: WatchedSite, counted: CountBin, passed: Sequence[Passage]) -> int:
    """Return the vehicles too many or too few, summed over the movements. Unassigned ones are too few."""
    if not site.legs:
        return len(passed)
    names, legs_deg = directions(site), legs_deg_of(site)

    def leg(bearing_deg: float) -> tuple[Direction, Direction]:
        return names[np.cos(np.radians(legs_deg - bearing_deg)).argmax()]

    excess = Counter[tuple[Direction, Direction]]()
    for movement in counted.movements:
        excess[movement.approach, movement.exit] += movement.vehicles
    excess.subtract((leg(passage.from_deg)[0], leg(passage.to_deg)[1]) for passage in passed)
    return sum(map(abs, excess.values()))
