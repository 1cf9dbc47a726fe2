import csv
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cgrdqn.errors import InputError
from cgrdqn.evaluation.comparison import Comparison
from cgrdqn.evaluation.contenders import contender, scheduler_named
from cgrdqn.evaluation.experiments import ALL, ablations
from cgrdqn.evaluation.lab import Lab
from cgrdqn.evaluation.report import html_report
from cgrdqn.evaluation.trials import Trial, run_trial, run_trials
from cgrdqn.model.outcome import evaluate
from cgrdqn.model.settings import Limits, RewardWeights
from cgrdqn.scheduling.policy import SHIPPED
from cgrdqn.scheduling.snapshot import Snapshot
from cgrdqn.world.episode import Episode
from cgrdqn.world.scenario import load_scenario
from cgrdqn.world.world import FIRST_VALIDATION_SEED
from support import oracle
from support.running import ROOT, cgrdqn

SHORT = load_scenario("reference").model_copy(update={"episode_slots": 20})


class AllOn:
    def decide(self, state):
        return [3] * len(state.drones.ids)


class Halves:
    def decide(self, state):
        return [0.5] * len(state.drones.ids)


def test_intervals_are_students_and_differences_are_paired_by_seed():
    ours, theirs = [10.0, 22, 31, 44], [9.0, 20, 30, 41]
    rows = [("a", seed, value) for seed, value in enumerate(ours)]
    rows += [("b", seed, value) for seed, value in enumerate(theirs)][::-1]
    found = Comparison(pd.DataFrame(rows, columns=["scheduler", "seed", "return"]))
    for (mean, half), test in [
        (found.mean("a", "return"), stats.ttest_1samp(ours, 0)),
        (found.difference("a", "b", "return"), stats.ttest_rel(ours, theirs)),
    ]:
        assert (mean - half, mean + half) == pytest.approx(tuple(test.confidence_interval()))


@pytest.mark.parametrize("name", [*ALL, "planner", "cgr-dqn/no-guard", "cgr-dqn/no-network"])
def test_every_contender_keeps_tight_limits(name, policy):
    episode = Episode(SHORT.model_copy(update={"limits": Limits(max_active=2, max_power_w=35)}), 3)
    decide, used = contender(name, policy), 0
    for _ in range(8):
        levels = decide(episode)
        assert episode.state.allows(levels)
        used += episode.step(levels).sensing_wh
    assert used > 0


@given(st.integers(0, 10**6), st.integers(1, 20))
def test_cutting_gives_an_allowed_schedule_and_leaves_one_alone(seed, size):
    snapshot, rng = oracle.random_snapshot(seed, size), np.random.default_rng(seed)
    state, wanted = Snapshot.model_validate(snapshot).state(), rng.integers(4, size=size)
    cut = state.cut_to_allowed(wanted, rng.permutation(size))
    assert oracle.allowed(snapshot, cut.tolist())
    assert (cut <= wanted).all()
    assert (cut == wanted).all() == oracle.allowed(snapshot, wanted.tolist())


def test_the_swarm_gets_close_to_the_best_reward(policy):
    gaps = []
    for seed in range(10):
        state = Episode(SHORT, seed).state
        swarm, myopic = (evaluate(state, scheduler_named(n, policy)(state)).reward for n in ("pso", "myopic"))
        gaps.append(myopic - swarm)
    assert np.mean(gaps) < 0.02


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("best", "no scheduler 'best'. Choose from cgr-dqn"),
        ("nowhere:Class", "No module named 'nowhere'"),
        (f"{__name__}:AllOn", "not allowed"),
        (f"{__name__}:Halves", "one whole number for each of 24 drones"),
        ("ppo", "trained for fleets of 10 drones"),
        (f"ppo={SHIPPED}", "not a ppo network"),
    ],
)
def test_a_contender_that_cannot_run_says_why(name, message):
    with pytest.raises(InputError, match=message):
        run_trial(Trial(load_scenario("district"), name, 0, SHIPPED))


def test_the_rewards_terms_are_settings():
    power_only = SHORT.model_copy(
        update={"reward": RewardWeights(accuracy=0, marginal=0, shortfall=0, power=1)}
    )
    row = run_trial(Trial(power_only, "greedy", 0, SHIPPED))
    assert row["return"] == pytest.approx(-row["sensing_wh"] * 1800 / 150)


def test_accuracy_measured_on_vehicles_is_near_the_models():
    row = run_trial(Trial(load_scenario("cameras").under(loss=0.15), "greedy", 0, SHIPPED))
    assert row["modelled_accuracy"] * 0.9 < row["measured_accuracy"] < row["modelled_accuracy"]


def test_counts_are_near_the_truth_though_the_scheduler_switches_drones():
    row = run_trial(Trial(load_scenario("reference").under("night", 0.15), "cgr-dqn", 2, SHIPPED))
    assert row["switches"] > 50
    assert row["watched_share"] > 0.99
    assert 0 < row["count_error"] < 0.1
    assert row["forecast_error"] < 0.3


def test_a_fleet_that_never_senses_counts_nothing():
    row = run_trial(Trial(SHORT.under(loss=1), "greedy", 0, SHIPPED))
    assert (row["watched_share"], row["count_error"], row["forecast_error"]) == (0, 1, 1)


def test_counting_changes_no_other_figure():
    counted, plain = (run_trial(Trial(SHORT, "cgr-dqn", 1, SHIPPED, counts)) for counts in (True, False))
    assert counted.items() > (plain | {"decision_ms": counted["decision_ms"]}).items()


def test_parallel_runs_give_the_same_rows():
    trials = [Trial(SHORT, name, seed, SHIPPED) for name in ("cgr-dqn", "pso") for seed in (1, 2)]
    alone, together = ([row | {"decision_ms": 0} for row in run_trials(trials, jobs)] for jobs in (1, 2))
    assert alone == together


def test_names_stay_text_in_the_report():
    row = run_trial(Trial(SHORT, "greedy", 0, SHIPPED)) | {"scheduler": r"<b>$\bad$"}
    page = html_report(Comparison(pd.DataFrame([row])), "<script>")
    assert ("<b>" in page, "<script>" in page, "&lt;b&gt;" in page) == (False, False, True)


def test_the_command_with_a_users_scheduler(tmp_path):
    words = ["--schedulers", "thrifty,nearest:Nearest", "--episodes", 2, "--seed", 7, "--json"]
    files = ["--csv", tmp_path / "e.csv", "--report", tmp_path / "r.html"]
    thrifty, nearest = json.loads(cgrdqn("evaluate", *words, *files, cwd=ROOT / "examples").stdout)["results"]
    assert {"mean_return", "met_share", "mean_accuracy", "sensing_wh", "decision_ms"} <= thrifty.keys()
    assert nearest["less_first"]["sensing_wh"]["mean"] == pytest.approx(
        nearest["sensing_wh"] - thrifty["sensing_wh"]
    )
    rows = list(csv.DictReader((tmp_path / "e.csv").read_text().splitlines()))
    assert [row["seed"] for row in rows] == ["7", "7", "8", "8"]
    assert np.mean([float(row["return"]) for row in rows[::2]]) == pytest.approx(thrifty["mean_return"])
    assert "data:image/png" in (tmp_path / "r.html").read_text()


@pytest.mark.trial
def test_an_experiment_carries_on_from_what_it_has_run(tmp_path):
    ran = []

    def first_table():
        return next(ablations(Lab(tmp_path, jobs=1, share=0, counts=None, on_trial=lambda: ran.append(1))))

    assert first_table() == first_table()
    assert len(ran) == 8


@pytest.mark.parametrize(
    ("ours", "margins", "tuned"),
    [
        (0.95, lambda margin: 0.9 + 1.5 * margin, "margin=0.035"),
        (0.90, lambda margin: 0.9 + 1.5 * margin, "margin=0.000"),
        (0.99, lambda margin: 0.9 - abs(margin - 0.02), "margin=0.020"),
        (0.99, lambda margin: 0.8 + 5 * min(margin, 0.03) + margin / 1000, "margin=0.030"),
    ],
    ids=["matches", "needs none", "peaks short", "levels off"],
)
def test_the_rival_gets_the_smallest_margin_that_meets_as_many_on_validation_seeds(
    tmp_path, ours, margins, tuned
):
    class Known(Lab):
        def compare(self, scenario, schedulers, episodes, first_seed):
            (name,) = schedulers
            assert first_seed == FIRST_VALIDATION_SEED
            met = ours if name == "cgr-dqn" else margins(float(name.partition("=")[2]))
            return Comparison(pd.DataFrame([{"scheduler": name, "seed": 0, "met_share": met}]))

    assert Known(tmp_path, 1, 1, None, print).tuned_margin(None, 1) == tuned
