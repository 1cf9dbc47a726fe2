import numpy as np
import pytest

gymnasium = pytest.importorskip("gymnasium", reason="training needs the train extra")

from gymnasium.utils.env_checker import check_env

from cgrdqn.learning.baseline_trainer import BaselineTrainer
from cgrdqn.learning.recipe import Recipe
from cgrdqn.scheduling.model_free import load_baseline
from cgrdqn.world.episode import Episode, run_episode
from cgrdqn.world.scenario import Scenario, load_scenario

ENVIRONMENT = "cgrdqn.learning.environment:cgrdqn/Fleet-v0"


def test_the_environment_passes_gymnasiums_checks():
    check_env(gymnasium.make(ENVIRONMENT, scenario="district").unwrapped)


def test_it_is_the_evaluations_world_with_actions_cut_down_to_allowed_ones():
    scenario = load_scenario("reference").under(loss=0).model_copy(update={"episode_slots": 3})
    env, episode = gymnasium.make(ENVIRONMENT, scenario=scenario), Episode(scenario, 5)
    env.reset(seed=5)
    for slot in range(3):
        _, reward, terminated, truncated, info = env.step(np.full(10, 3))
        assert episode.state.allows(info["levels"])
        assert np.count_nonzero(info["levels"]) == 5
        assert (reward, terminated, truncated) == (
            episode.step(info["levels"]).outcome.reward,
            False,
            slot == 2,
        )


@pytest.mark.parametrize("name", ["dqn", "ppo"])
@pytest.mark.trial
def test_a_baseline_learns_a_trivial_task_and_its_file_plays_as_it_did(name, tmp_path):
    place = {"id": "x", "lat": 52, "lon": 13}
    scenario = Scenario(
        format=1, name="one", episode_slots=30, sites=[place], drones=[place], airframe={"circle_radius_m": 0}
    ).under("fog", 0)
    recipe = Recipe(trust_episodes=0, episodes=8, validation_episodes=1, learning_rate=3e-3, gamma=0.1)
    trainer = BaselineTrainer(name, scenario, recipe, tmp_path)
    trainer.run()
    results = list(run_episode(scenario, 900_000, load_baseline(name, trainer.policy_path)))
    assert {int(result.levels[0]) for result in results} == {3}
    assert sum(result.outcome.reward for result in results) == pytest.approx(trainer.best.mean_return)
    assert trainer.validations[-1].world_slots == recipe.world_slots(recipe.episodes)
