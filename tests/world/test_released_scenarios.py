"""Published results depend on each seed giving the episode that release 0.2.0 gave. The figures are its."""

from pathlib import Path

import numpy as np
import pytest

from cgrdqn.world.episode import Episode
from cgrdqn.world.scenario import BUILT_IN, load_scenario, parse_scenario, scenario_text
from support.running import ROOT

RELEASED = ROOT / "tests/released/scenario-1.toml"
THEN = {
    "reference": ("dusk", 0.15, 0.113649114),
    "district": ("rain", 0.15, -1.275510588),
    "city": ("day", 0, 0.054461347),
    "cameras": ("day", 0.1, -8.455637777),
    "file": ("dusk", 0.15, -9.449280895),
    "start": ("dusk", 0.15, -10.632605703),
}


def scenario_named(name):
    if name == "start":
        return parse_scenario(RELEASED.read_text().replace("# start =", "start ="), RELEASED)
    return load_scenario(name if name in BUILT_IN else str(RELEASED))


@pytest.mark.parametrize("name", THEN)
def test_a_seed_gives_the_episode_that_it_gave(name):
    episode = Episode(scenario_named(name), 1_000_003)
    world = episode.world
    reward = sum(episode.step(np.arange(1, len(world.levels) + 1) % 4).outcome.reward for _ in range(5))
    assert (world.weather_name, world.loss, reward) == pytest.approx(THEN[name], abs=1e-8)


@pytest.mark.parametrize("name", THEN)
def test_a_scenario_written_out_reads_back_the_same(name):
    scenario, out = scenario_named(name), Path("elsewhere/copy.toml")
    assert parse_scenario(scenario_text(scenario, out), out) == scenario
