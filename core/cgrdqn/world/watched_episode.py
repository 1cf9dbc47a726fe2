"""An offline episode's track uploads: the watches that would reach the service."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from cgrdqn.counting.watches import TimedWatch
from cgrdqn.model.arrays import Floats
from cgrdqn.protocol.counting.tracks import MAX_WATCH_AGE_S
from cgrdqn.scheduling.scheduler import Scheduler
from cgrdqn.world.episode import Episode
from cgrdqn.world.scenario import Scenario
from cgrdqn.world.tracker import TrackNoise
from cgrdqn.world.vehicles.truth import Passage
from cgrdqn.world.watching import DroneWatch, Watching
from cgrdqn.world.world import SlotResult, World


class Uplink:
    """Each drone tries once a slot to send its waiting watches, and gives up on old ones, as the agent does.

    `start_s` is the Unix time at which the episode begins. `noise` and `sites` are as for `Watching`.
    """

    def __init__(
        self,
        world: World,
        start_s: float,
        noise: TrackNoise | None = None,
        sites: Sequence[int] | None = None,
    ) -> None:
        self._world, self._start_s, self._watching = world, start_s, Watching(world, noise, sites)
        self._rng = np.random.default_rng([world.seed, 0, 10])
        self._waiting: dict[int, list[DroneWatch]] = defaultdict(list)
        self._arrived: list[TimedWatch] = []

    def add(self, result: SlotResult) -> None:
        """Take the slot that the world has just run."""
        self._send(self._watching.add(result), self._world.trouble.loss)

    def finish(self) -> list[TimedWatch]:
        """Return the watches that arrived, in order of time, once every link that works has caught up."""
        self._send(self._watching.flush(), np.floor(self._world.trouble.loss))
        return sorted(self._arrived, key=lambda timed: timed.start_s)

    def _send(self, new: Iterable[DroneWatch], loss: Floats) -> None:
        world = self._world
        for watched in new:
            self._waiting[watched.drone].append(watched)
        for drone in [drone for drone in self._waiting if self._rng.random() >= loss[drone]]:
            self._arrived += [
                TimedWatch(world.placement.drone_ids[drone], self._start_s + start_s, watch)
                for _, start_s, watch in self._waiting.pop(drone)
                if world.time_s - start_s <= MAX_WATCH_AGE_S
            ]


def watch_episode(
    scenario: Scenario, seed: int, scheduler: Scheduler, start_s: float = 0, noise: TrackNoise | None = None
) -> tuple[list[TimedWatch], dict[str, list[Passage]]]:
    """Return the watches that reach the service, and each site's true passages, on one clock.

    The episode begins at Unix time `start_s`, and so do recorded tracks, which play from their beginning.
    """
    episode = Episode(scenario, seed, tracks_from_s=0)
    world, uplink = episode.world, Uplink(episode.world, start_s, noise)
    for _ in range(scenario.episode_slots):
        uplink.add(episode.step(scheduler.decide(episode.state)))
    passages = {
        name: [
            passage._replace(time_s=start_s + passage.time_s)
            for passage in world.vehicles.passages(site, 0, world.slot * scenario.slot_s)
        ]
        for site, name in enumerate(world.site_ids)
    }
    return uplink.finish(), passages
