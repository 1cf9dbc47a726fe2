import json

import numpy as np
import pytest

from support.running import ROOT, cgrdqn

torch = pytest.importorskip("torch", reason="training needs the train extra")

from cgrdqn.errors import InputError
from cgrdqn.learning import reliability
from cgrdqn.learning.experience import play
from cgrdqn.learning.export import import_policy
from cgrdqn.learning.learner import Learner
from cgrdqn.learning.network import Acting, Batch, QNetwork
from cgrdqn.learning.recipe import Recipe
from cgrdqn.learning.trainer import Trainer
from cgrdqn.scheduling.cgr_dqn import CgrDqn, prepare
from cgrdqn.scheduling.features import STATE_FEATURES
from cgrdqn.scheduling.policy import Policy
from cgrdqn.scheduling.search import score
from cgrdqn.world.episode import Episode
from cgrdqn.world.scenario import Grid, Scenario, load_scenario

SMALL = Scenario(format=1, name="small", episode_slots=10, grid=Grid(sites=2, drones=5))
QUICK = Recipe(
    trust_episodes=1,
    trust_slots=10,
    trust_updates=5,
    episodes=4,
    episode_slots=10,
    batch=8,
    validate_every=2,
    validation_episodes=1,
)


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)
    torch.manual_seed(0)


def shipped_network(policy):
    network = QNetwork()
    import_policy(policy, network)
    return network


@pytest.mark.parametrize("name", ["reference", "city"])
def test_the_exported_network_agrees_with_torch(policy, name):
    acting, episode = Acting(shipped_network(policy), policy.emphasis), Episode(load_scenario(name), 0)
    for _ in range(3):
        features = prepare(episode.state, policy).features
        for served, trained in zip(
            policy.reliability(features.state), acting.reliability(features.state), strict=True
        ):
            assert served == pytest.approx(trained, abs=1e-5)
        assert policy.prices(features) == pytest.approx(acting.prices(features), abs=1e-5)
        assert np.abs(policy.prices(features)).max() > 0.01
        episode.step(CgrDqn(policy).decide(episode.state))


def test_fleets_in_a_batch_do_not_mix(policy):
    fleets = [
        prepare(Episode(load_scenario(name), 0).state, policy).features for name in ("district", "cameras")
    ]
    together = shipped_network(policy).value_and_prices(Batch.of(fleets))[1].detach().numpy()
    assert together == pytest.approx(np.concatenate([policy.prices(fleet) for fleet in fleets]), abs=1e-5)


def test_the_online_network_picks_the_next_action_and_the_target_network_values_it(policy):
    learner = Learner(shipped_network(policy), QUICK)
    with torch.no_grad():
        learner.target.price_head[-1].bias -= 400  # It would switch off every drone that it may.
    episode = Episode(SMALL, 0)
    transition, _ = next(play(episode, policy, QUICK, 0, np.random.default_rng(0)))

    following = transition.following
    schedules = [
        np.array(levels) for levels in np.ndindex(*[4] * 5) if episode.state.allows(np.array(levels))
    ]
    scores = np.array([score(following.problem, levels) for levels in schedules])

    def q_values(network):
        value, prices = (
            part.detach().numpy() for part in network.value_and_prices(Batch.of([following.features]))
        )
        priced = [
            sum(prices[n, level - 1] for n, level in enumerate(levels) if level) / 2 for levels in schedules
        ]
        return np.where(scores[:, 0] >= scores[:, 0].max() - 1e-9, scores[:, 1] + value + priced, -np.inf)

    online, target = q_values(learner.online), q_values(learner.target)
    assert online.argmax() != target.argmax()
    expected = transition.surprise + 0.95 * target[online.argmax()]
    assert learner.targets([transition], torch.tensor([2])).item() == pytest.approx(expected, rel=1e-5)


def test_the_target_network_moves_by_tau(policy):
    learner, rng = Learner(QNetwork(), QUICK.model_copy(update={"tau": 0.25})), np.random.default_rng(0)
    learner.replay.extend(play(Episode(SMALL, 0), policy, QUICK, 1, rng))
    learner.update(rng)
    moved = learner.online.value_head[-1].bias.item()
    assert learner.target.value_head[-1].bias.item() == pytest.approx(0.25 * moved)
    assert moved != 0


def test_it_learns_to_warm_up_a_cheaper_drone_which_no_single_slot_repays():
    place = {"lat": 52, "lon": 13, "battery_pct": 100}
    scenario = Scenario(
        format=1,
        name="handover",
        sites=[{"id": "s", "lat": 52, "lon": 13}],
        drones=[{"id": "cheap", **place, "unit_power_w": 4}, {"id": "dear", **place, "unit_power_w": 13}],
        airframe={"circle_radius_m": 0},
        limits={"min_accuracy": 0.62},
        sensing={"warmup_factor": 0.1},
    ).under("day", 0)
    recipe = Recipe(episode_slots=6, batch=16, learning_rate=3e-3, tau=0.1, gamma=0.8)
    learner, rng = Learner(QNetwork(), recipe), np.random.default_rng(0)
    acting = Acting(learner.online, recipe.emphasis)

    def with_the_dear_one_on():
        episode = Episode(scenario, 0)
        episode.step(np.array([0, 1]))
        return episode

    assert CgrDqn(acting).decide(with_the_dear_one_on().state).tolist() == [0, 1]
    for _ in range(40):
        learner.replay.extend(play(with_the_dear_one_on(), acting, recipe, 0.5, rng))
        for _ in range(5):
            learner.update(rng)
    episode = with_the_dear_one_on()
    assert [episode.step(CgrDqn(acting).decide(episode.state)).levels.tolist() for _ in range(2)] == [
        [1, 1],
        [1, 0],
    ]


def test_reliability_finds_the_chances_of_setbacks_and_the_quantile_of_the_other_slots():
    network, rng = QNetwork(), np.random.default_rng(0)
    features = np.zeros((4000, len(STATE_FEATURES)), np.float32)
    ratios = rng.uniform(0.8, 1, (4000, 3)) * rng.choice([1, 0, 0.7], (4000, 3), p=[0.7, 0.1, 0.2])
    reliability.fit(network, [(features, ratios)], Recipe(trust_updates=400, trust_quantile=0.25), rng)
    trust, setbacks = Acting(network, None).reliability(features[:1])
    assert trust == pytest.approx(np.full((1, 3), 0.85), abs=0.01)
    assert setbacks == pytest.approx(np.full((1, 3, 2), [0.1, 0.2]), abs=0.02)


def test_a_policy_of_format_1_can_be_trained_on_and_starts_with_its_own_prices():
    old, state = Policy(ROOT / "tests/released/policy-1.onnx"), Episode(load_scenario("district"), 0).state
    acting = Acting(shipped_network(old), old.emphasis)
    assert acting.prices(prepare(state, acting).features) == pytest.approx(
        old.prices(prepare(state, old).features), abs=1e-5
    )


def test_a_seed_repeats_and_another_differs(tmp_path):
    def trained(folder, seed):
        Trainer([SMALL], QUICK.model_copy(update={"seed": seed}), tmp_path / folder).run()
        weights = torch.load(tmp_path / folder / "checkpoint.pt")["online"]["price_head.4.weight"]
        return Policy(tmp_path / folder / "policy.onnx").digest, weights.tolist()

    first, again, other = trained("a", 0), trained("b", 0), trained("c", 1)
    assert first == again
    assert first[1] != other[1]


def test_an_interrupted_run_carries_on_and_keeps_the_best(tmp_path):
    def interrupt(done):
        if done == QUICK.trust_episodes + 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Trainer([SMALL], QUICK, tmp_path).run(interrupt)
    with pytest.raises(InputError, match="other settings"):
        Trainer([SMALL], QUICK.model_copy(update={"seed": 1}), tmp_path)
    resumed, heard = Trainer([SMALL], QUICK, tmp_path), []
    resumed.run(heard.append)
    assert ([done - QUICK.trust_episodes for done in heard], len(resumed.validations)) == ([3, 4], 3)
    assert Policy(resumed.policy_path).manifest.recipe["kept_episode"] == resumed.best.episode


@pytest.mark.trial
def test_the_command_trains_on_from_the_shipped_policy_and_compares(tmp_path, policy):
    (tmp_path / "own.toml").write_text("format = 1\nepisode_slots = 20\n[grid]\nsites = 2\ndrones = 6")
    words = ["--scenario", "own.toml", "--from", "shipped", "--episodes", 1, "--out", "run", "--json"]
    result = cgrdqn("train", *words, cwd=tmp_path)
    trained, margin, shipped = json.loads(result.stdout)["results"]
    assert [found["scheduler"] for found in (margin, shipped)] == ["margin", "cgr-dqn"]
    assert trained["sensing_wh"] == pytest.approx(shipped["sensing_wh"], rel=0.1)
    assert Policy(tmp_path / "run/policy.onnx").manifest.recipe["started_from"] == policy.digest
    assert [found["episode"] for found in json.loads(result.stdout)["validations"]] == [-1, 0, 1]
    assert "3/3" in result.stderr
