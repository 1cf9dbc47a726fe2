"""The experiments behind docs/results/scheduler.md. Each gives Markdown tables, and may save a figure."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import pandas as pd

import cgrdqn
from cgrdqn.evaluation import plots
from cgrdqn.evaluation.comparison import LEAD_HEADER, Comparison, Estimate, estimate
from cgrdqn.evaluation.trials import Row, Trial, run_trials
from cgrdqn.model.settings import WEATHERS
from cgrdqn.scheduling.policy import SHIPPED
from cgrdqn.world.scenario import Scenario, load_scenario
from cgrdqn.world.world import FIRST_TEST_SEED

Table = list[list[str]]
OURS = "cgr-dqn"
ALL = (OURS, "myopic", "thrifty", "greedy", "pso", "cgr-dqn-published", "dqn", "a2c", "ppo")
LEARNERS = (OURS, *ALL[5:])
TRAINING_SEEDS = (0, 1, 2)
RECIPE_VARIANTS = {"no-twins": "twin_weight=0", "predicted-reward": "realised_reward=false"}


class Lab:
    """Runs trials on test seeds, and caches the results in its folder so that a stopped run can resume."""

    def __init__(
        self, folder: Path, jobs: int, share: float, counts: Scenario | None, on_trial: Callable[[], None]
    ) -> None:
        self.folder, self.counts = folder, counts
        self._jobs, self._share, self._on_trial = jobs, share, on_trial
        self._log = folder / "episodes.jsonl"
        self._log.touch()
        self._rows: dict[str, Row] = dict(map(json.loads, self._log.read_text().splitlines()))
        files = [*Path(cgrdqn.__file__).parent.rglob("*.py"), *SHIPPED.parent.glob("*.onnx")]
        self._release = _digest(path.read_bytes() for path in sorted(files))

    def compare(self, scenario: Scenario, schedulers: Sequence[str], episodes: int) -> Comparison:
        seeds = range(FIRST_TEST_SEED, FIRST_TEST_SEED + max(1, round(episodes * self._share)))
        trials: dict[str, Trial] = {}
        for name in schedulers:
            file = name.partition("=")[2]
            trained = Path(file).read_bytes() if file else b""
            inputs = _digest([repr((self._release, scenario, name)).encode(), trained])
            trials |= {f"{inputs}-{seed}": Trial(scenario, name, seed, SHIPPED) for seed in seeds}
        if missing := [key for key in trials if key not in self._rows]:
            rows = run_trials([trials[key] for key in missing], self._jobs)
            for key, row in zip(missing, rows, strict=True):
                self._rows[key] = row
                with self._log.open("a") as log:
                    log.write(json.dumps([key, row]) + "\n")
                self._on_trial()
        return Comparison(pd.DataFrame([self._rows[key] for key in trials]))

    def training_folder(self, name: str, seed: int) -> Path:
        return self.folder / "training" / f"{name}-{seed}"


def _digest(parts: Iterable[bytes]) -> str:
    """Return a cache key, which changes with the code, the scenario or a trained file."""
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def _reference(**changes: dict[str, Any]) -> Scenario:
    settings = load_scenario("reference").model_dump()
    changed = {part: settings[part] | change for part, change in changes.items()}
    return Scenario.model_validate(settings | changed)


def scenarios(lab: Lab) -> Iterator[Table]:
    episodes_by_name = {"reference": 100, "district": 40, "city": 20, "cameras": 20}
    sizes = [(load_scenario(name), episodes) for name, episodes in episodes_by_name.items()]
    table = [["scenario", "episodes", "met %", "myopic's", "sensing Wh", "myopic's", *LEAD_HEADER]]
    for scenario, episodes in [*sizes, *([(lab.counts, 20)] if lab.counts else [])]:
        result = lab.compare(scenario, ALL[:2], episodes)
        met = [f"{100 * result.mean(name, 'met_share').mean:.1f}" for name in ALL[:2]]
        energy = [f"{result.mean(name, 'sensing_wh').mean:.2f}" for name in ALL[:2]]
        lead = result.lead(OURS, "myopic")
        table.append([scenario.name, str(len(result.episodes) // 2), *met, *energy, *lead])
    yield table
    yield lab.compare(load_scenario("district"), ALL[:3], 40).table()


def baselines(lab: Lab) -> Iterator[Table]:
    result = lab.compare(_reference(), ALL, 60)
    plots.overview(result).savefig(lab.folder / "baselines.png")
    yield result.table()
    yield result.lead_table()
    metrics = ("load", "gain_per_100_w", "modelled_accuracy", "measured_accuracy", "detected_share")
    rows = [[name, *(f"{result.mean(name, m).mean:.3f}" for m in metrics)] for name in ALL]
    yield [["scheduler", *metrics], *rows]


def weather(lab: Lab) -> Iterator[Table]:
    accuracy = plots.by_weather(lab.compare(_reference(), ALL, 60), "accuracy")
    header = ["accuracy", *(str(name) for name, _ in accuracy[OURS])]
    yield [header, *([name, *(f"{value.mean:.3f}" for _, value in row)] for name, row in accuracy.items())]
    conditions = {name: _reference().under(weather=name) for name in WEATHERS}
    table = [["condition", "met %", "sensing Wh", "myopic's met %", "myopic's Wh"]]
    for label, scenario in [*conditions.items(), ("15 % loss", _reference().under(loss=0.15))]:
        result = lab.compare(scenario, ALL[:2], 30)
        pairs = (
            (result.mean(n, "met_share").show(1, 100), result.mean(n, "sensing_wh").show(2)) for n in ALL[:2]
        )
        table.append([label, *(cell for pair in pairs for cell in pair)])
    yield table


def loss(lab: Lab) -> Iterator[Table]:
    clean, *lossy = (lab.compare(_reference().under(loss=rate), ALL, 10) for rate in (0, 0.05, 0.10, 0.15))
    table = [["accuracy retained, %", "5 % loss", "10 %", "15 %", "energy at 15 %, % more"]]
    for name in ALL:
        kept = (
            estimate(result.values(name, "accuracy") / clean.values(name, "accuracy")) for result in lossy
        )
        more = lossy[-1].mean(name, "sensing_wh").mean / clean.mean(name, "sensing_wh").mean - 1
        table.append([name, *(share.show(1, 100) for share in kept), f"{100 * more:+.1f}"])
    yield table


def frontier(lab: Lab) -> Iterator[Table]:
    names, targets = ALL[:3], (0.7, 0.8, 0.85, 0.9, 0.95)
    result = {at: lab.compare(_reference(limits={"min_accuracy": at}), names, 15) for at in targets}
    figure, (left, right) = plots.figure(2)
    plots.trade_off(left, list(result.values()), "accuracy", "mean accuracy")
    plots.trade_off(right, list(result.values()), "met_share", "share of sites met")
    plots.finish(figure).savefig(lab.folder / "frontier.png")
    yield [["min_accuracy", *names], *([str(at), *_met_and_energy(each)] for at, each in result.items())]


def constants(lab: Lab) -> Iterator[Table]:
    changes: dict[str, dict[str, Any]] = {
        "as assumed": {},
        "sigma 60 m": {"sigma_rgb_m": 60, "sigma_lidar_m": 60},
        "sigma 120 m": {"sigma_rgb_m": 120, "sigma_lidar_m": 120},
        "warm-up 0.4": {"warmup_factor": 0.4},
        "no warm-up": {"warmup_factor": 1},
        "load penalty 0.3": {"load_penalty": 0.3},
        "fidelity 0.4, 0.7, 1": {"fidelity": (0.4, 0.7, 1)},
        "alpha 1": {"alpha": 1},
    }
    names = (*ALL[:3], "pso")
    result = {label: lab.compare(_reference(sensing=change), names, 10) for label, change in changes.items()}
    yield [["constants", *names], *([label, *_met_and_energy(each)] for label, each in result.items())]


def ablations(lab: Lab) -> Iterator[Table]:
    parts = ("no-eta", "fixed-omega", "no-guard", "no-prices", "no-trust", "no-network")
    for name, episodes in (("reference", 30), ("district", 10)):
        result = lab.compare(load_scenario(name), [OURS, *(f"{OURS}/{part}" for part in parts)], episodes)
        yield [[name, *LEAD_HEADER], *([part, *result.lead(f"{OURS}/{part}", OURS)] for part in parts)]


def headroom(lab: Lab) -> Iterator[Table]:
    result = lab.compare(_reference(), ["planner", OURS, "myopic", "thrifty"], 20)
    yield result.table()
    yield result.lead_table()


def training(lab: Lab) -> Iterator[Table]:
    """Yield tables from the training runs that `cgrdqn experiments` has made."""
    curves = {
        name: pd.concat(
            pd.read_json(lab.training_folder(name, seed) / "curve.json") for seed in TRAINING_SEEDS
        )
        for name in LEARNERS
    }
    figure, axes = plots.figure(2)
    labels = {"mean_return": "return", "met_share": "share of sites met"}
    for panel, (metric, label) in zip(axes, labels.items(), strict=True):
        series: plots.Series = {
            name: [
                (cast(float, slots), _range(group[metric])) for slots, group in curve.groupby("world_slots")
            ]
            for name, curve in curves.items()
        }
        plots.lines(panel, series, "slots simulated", f"{label} on validation seeds")
    plots.finish(figure).savefig(lab.folder / "training.png")

    def trained(kind: str, name: str, seed: int) -> str:
        return f"{kind}={lab.training_folder(name, seed) / 'policy.onnx'}"

    table = [["met % / Wh", *(f"seed {seed}" for seed in TRAINING_SEEDS)]]
    for name in LEARNERS:
        result = lab.compare(_reference(), [trained(name, name, seed) for seed in TRAINING_SEEDS], 15)
        table.append([name, *_met_and_energy(result)])
    yield table
    variants = {name: trained(OURS, name, 0) for name in RECIPE_VARIANTS}
    result = lab.compare(_reference(), [OURS, *variants.values()], 30)
    rows = [[name, *result.lead(variant, OURS)] for name, variant in variants.items()]
    yield [["recipe", *LEAD_HEADER], *rows]


def _range(values: "pd.Series[float]") -> Estimate:
    """Return the middle of the range and half its width. Three seeds are too few for an interval."""
    return Estimate((values.max() + values.min()) / 2, (values.max() - values.min()) / 2)


def _met_and_energy(result: Comparison) -> list[str]:
    return [
        f"{100 * result.mean(name, 'met_share').mean:.1f} % / {result.mean(name, 'sensing_wh').mean:.2f}"
        for name in result.schedulers
    ]


EXPERIMENTS = {
    run.__name__: run
    for run in (scenarios, baselines, weather, loss, frontier, constants, ablations, headroom, training)
}


def markdown(table: Table) -> str:
    header, *rows = table
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
