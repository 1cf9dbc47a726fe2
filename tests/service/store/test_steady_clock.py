"""The cases that need the host's clock to step as well, or minutes to pass."""

import math

import pytest

from cgrdqn_service.steady_clock import Reading, Seen, SteadyClock

START_MS, MINUTE_MS, DAY_MS = 1_800_000_000_000, 60_000, 86_400_000


class World:
    def __init__(self):
        self.true_ms, self.redis_ahead_ms, self.host_ahead_ms = START_MS, 0, 0
        self.setting = self.seen = None
        self.boot = 0

    def read(self, clock, after_ms=250, paused_ms=0):
        """Return how far the service's time is from the true one, as a replica's beat finds it."""
        self.true_ms += after_ms
        redis_ms, host_ms = self.true_ms + self.redis_ahead_ms, self.true_ms + self.host_ahead_ms
        monotonic_ms = self.true_ms - START_MS - paused_ms
        reading = Reading(
            redis_ms, host_ms, monotonic_ms - 1, monotonic_ms + 1, self.setting, self.seen, self.boot
        )
        self.setting = clock.converged(reading, clock.judged(reading))
        clock.accept(reading, self.setting)
        time_ms = redis_ms + self.setting.offset_ms
        self.seen = Seen(time_ms - 1, time_ms - host_ms, self.boot, monotonic_ms)
        return time_ms - self.true_ms

    def run(self, clock, minutes):
        return [self.read(clock, 1_000) for _ in range(60 * minutes)][-1]


@pytest.fixture
def world():
    return World()


@pytest.mark.parametrize("step_ms", [DAY_MS, -DAY_MS, 5_000, -5_000])
@pytest.mark.parametrize("restarts", [False, True])
def test_a_step_of_the_whole_host_and_back_leaves_the_time_alone(world, step_ms, restarts):
    world.read(clock := SteadyClock())
    world.redis_ahead_ms = world.host_ahead_ms = step_ms
    assert abs(world.read(clock)) <= 2
    if restarts and step_ms > 0:
        assert abs(world.read(clock := SteadyClock(), 10_000)) <= 3
    world.redis_ahead_ms = world.host_ahead_ms = 0
    assert abs(world.read(SteadyClock() if restarts else clock, 3_000)) <= 3
    assert world.setting.offset_ms == 0


@pytest.mark.parametrize("step_ms", [DAY_MS, -DAY_MS])
def test_a_step_of_the_whole_host_while_the_service_is_stopped_leaves_the_time_alone(world, step_ms):
    world.boot = 1
    world.read(SteadyClock())
    world.redis_ahead_ms = world.host_ahead_ms = step_ms
    assert abs(world.read(clock := SteadyClock(), MINUTE_MS)) <= 3
    world.redis_ahead_ms = world.host_ahead_ms = 0
    assert world.read(clock, 6_000) == 0


def test_another_boots_monotonic_clock_is_not_believed(world):
    world.boot = 1
    world.read(SteadyClock())
    world.boot = 2
    assert world.read(SteadyClock(), DAY_MS, paused_ms=DAY_MS - MINUTE_MS) == 0


@pytest.mark.parametrize("boot", [0, 1])
def test_an_outage_is_not_taken_for_a_step(world, boot):
    world.boot = boot
    world.read(clock := SteadyClock())
    assert (world.read(clock, DAY_MS), world.read(SteadyClock(), DAY_MS)) == (0, 0)
    assert world.setting == (0, 0, 0, 0)


def test_a_host_that_started_with_a_slow_clock_is_followed_once_it_has_stayed_right(world):
    world.redis_ahead_ms = world.host_ahead_ms = -DAY_MS
    world.read(clock := SteadyClock())
    world.redis_ahead_ms = world.host_ahead_ms = 0
    assert world.run(clock, 14) == pytest.approx(-DAY_MS, abs=1_000)
    assert world.run(clock, 2) == 0
    assert clock.doubt_ms(world.setting.jumped_ms + 3_999, 0, 2_000) == math.inf


def test_a_step_of_redis_alone_is_never_followed(world):
    world.read(clock := SteadyClock())
    world.redis_ahead_ms = DAY_MS
    assert world.run(clock, 60) == 0


def test_a_small_correction_is_slewed_in(world):
    world.redis_ahead_ms = world.host_ahead_ms = 300
    world.read(clock := SteadyClock())
    world.redis_ahead_ms = world.host_ahead_ms = 0
    assert world.run(clock, 5) == pytest.approx(150, abs=2)
    assert (world.run(clock, 6), world.setting.jumped_ms) == (0, 0)


def test_a_replica_that_was_paused_does_not_pull_the_time_back(world):
    paused, other = SteadyClock(), SteadyClock()
    world.read(paused)
    world.run(other, 1)
    assert world.read(paused, paused_ms=MINUTE_MS) == 0
