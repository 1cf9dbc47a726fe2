"""The experiments behind docs/results/scheduler.md. Each gives Markdown tables, and may save a figure."""

from collections.abc import Iterator
from typing import Any, cast

import pandas as pd

from cgrdqn.evaluation import plots
from cgrdqn.evaluation.comparison import LEAD_HEADER, Comparison, Estimate, estimate
from cgrdqn.evaluation.lab import Lab
from cgrdqn.model.settings import WEATHERS
from cgrdqn.world.scenario import Scenario, load_scenario

Table = list[list[str]]
OURS = "cgr-dqn"
ALL = (OURS, "margin", "myopic", "thrifty", "greedy", "pso", "cgr-dqn-published", "dqn", "a2c", "ppo")
LEARNERS = (OURS, *ALL[6:])
TRAINING_SEEDS = (0, 1, 2)
RECIPE_VARIANTS = {"no-twins": "twin_weight=0", "realised-reward": "realised_reward=true"}


def _reference(**changes: dict[str, Any]) -> Scenario:
    settings = load_scenario("reference").model_dump()
    changed = {part: settings[part] | change for part, change in changes.items()}
    return Scenario.model_validate(settings | changed)


def scenarios(lab: Lab) -> Iterator[Table]:
    sizes = {
        "reference": (100, 40),
        "district": (40, 20),
        "city": (20, 8),
        "cameras": (20, 10),
        "harsh": (30, 10),
    }
    runs = [(load_scenario(name), *episodes) for name, episodes in sizes.items()]
    both = [
        [
            "scenario",
            "episodes",
            "margin",
            "met %",
            "margin's",
            "achieved %",
            "margin's",
            "sensing Wh",
            "margin's",
        ]
    ]
    leads = [["cgr-dqn against margin", *LEAD_HEADER, "whole energy, %"]]
    for scenario, episodes, validation_episodes in [*runs, *([(lab.counts, 20, 10)] if lab.counts else [])]:
        names = OURS, lab.tuned_margin(scenario, validation_episodes)
        result = lab.compare(scenario, names, episodes)
        shares = [
            f"{100 * result.mean(n, m).mean:.1f}" for m in ("met_share", "achieved_share") for n in names
        ]
        energy = [f"{result.mean(name, 'sensing_wh').mean:.2f}" for name in names]
        both.append(
            [scenario.name, str(len(result.episodes) // 2), names[1].partition("=")[2], *shares, *energy]
        )
        whole_wh = sum(result.mean(names[1], metric).mean for metric in ("sensing_wh", "flight_wh"))
        saved = result.difference(*names, "sensing_wh").show(2, 100 / whole_wh, "+")
        leads.append([scenario.name, *result.lead(*names), saved])
    yield both
    yield leads


def baselines(lab: Lab) -> Iterator[Table]:
    result = lab.compare(_reference(), ALL, 60)
    plots.save(plots.overview(result), lab.folder / "baselines.png")
    yield result.table()
    yield result.lead_table()
    metrics = ("load", "gain_per_100_w", "modelled_accuracy", "measured_accuracy", "detected_share")
    rows = [[name, *(f"{result.mean(name, m).mean:.3f}" for m in metrics)] for name in ALL]
    yield [["scheduler", *metrics], *rows]


def weather(lab: Lab) -> Iterator[Table]:
    accuracy = plots.by_weather(lab.compare(_reference(), ALL, 60), "accuracy")
    header = ["accuracy", *(str(name) for name, _ in accuracy[OURS])]
    yield [header, *([name, *(f"{value.mean:.3f}" for _, value in row)] for name, row in accuracy.items())]
    conditions = [(str(name), _reference().under(weather=name), 20) for name in WEATHERS]
    conditions += [(f"{100 * rate:.0f} % loss", _reference().under(loss=rate), 60) for rate in (0.15, 0.3)]
    names = (OURS, "margin", "greedy")
    table = [["condition", *(f"{name}: {what}" for name in names for what in ("met %", "Wh"))]]
    for label, scenario, episodes in conditions:
        result = lab.compare(scenario, names, episodes)
        pairs = (
            (result.mean(n, "met_share").show(1, 100), result.mean(n, "sensing_wh").show(2)) for n in names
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
    names, targets = ALL[:4], (0.7, 0.8, 0.85, 0.9, 0.95)
    result = {at: lab.compare(_reference(limits={"min_accuracy": at}), names, 15) for at in targets}
    figure, (left, right) = plots.figure(2)
    plots.trade_off(left, list(result.values()), "accuracy", "mean accuracy")
    plots.trade_off(right, list(result.values()), "met_share", "share of sites met")
    plots.save(plots.finish(figure), lab.folder / "frontier.png")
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
    names = ALL[:4]
    result = {label: lab.compare(_reference(sensing=change), names, 10) for label, change in changes.items()}
    yield [["constants", *names], *([label, *_met_and_energy(each)] for label, each in result.items())]


def ablations(lab: Lab) -> Iterator[Table]:
    parts = ("no-eta", "fixed-omega", "no-guard", "no-prices", "no-trust", "no-setbacks", "no-foresight")
    for name, episodes in (("reference", 30), ("district", 10), ("harsh", 6)):
        result = lab.compare(load_scenario(name), [OURS, *(f"{OURS}/{part}" for part in parts)], episodes)
        yield [[name, *LEAD_HEADER], *([part, *result.lead(f"{OURS}/{part}", OURS)] for part in parts)]


def headroom(lab: Lab) -> Iterator[Table]:
    result = lab.compare(_reference(), ["planner", OURS, "margin", "thrifty"], 20)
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
    plots.save(plots.finish(figure), lab.folder / "training.png")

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
