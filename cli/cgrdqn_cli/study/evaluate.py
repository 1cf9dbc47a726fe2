"""cgrdqn evaluate: schedulers side by side on the same episodes."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cgrdqn.errors import InputError
from cgrdqn.files import write_whole
from cgrdqn_cli import options
from cgrdqn_cli.terminal import JsonFlag, print_json, print_table, progress_bar, results

if TYPE_CHECKING:
    from cgrdqn.evaluation.comparison import Comparison
    from cgrdqn.scheduling.policy import Policy
    from cgrdqn.world.scenario import Scenario

COMPARISON_SEED = 950_000
"""Above the seeds of training and validation, and below those kept for final tests."""


def evaluate(
    scenario: options.ScenarioOption = "reference",
    schedulers: Annotated[
        str,
        typer.Option(
            help="Names, NAME=FILE or module:Class, with commas. The first is compared with the rest."
        ),
    ] = "cgr-dqn,margin,myopic,thrifty,greedy",
    episodes: Annotated[int, typer.Option(min=1, max=100_000)] = 20,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Of the first episode.")] = COMPARISON_SEED,
    loss: options.LossOption = None,
    weather: options.WeatherOption = None,
    policy: options.PolicyOption = None,
    csv: Annotated[Path | None, typer.Option(help="Write a row for each episode here.")] = None,
    report: Annotated[Path | None, typer.Option(help="Write an HTML page with plots here.")] = None,
    jobs: options.JobsOption = 1,
    as_json: JsonFlag = False,
) -> None:
    """Compare schedulers on paired episodes, with 95 % intervals."""
    from cgrdqn.evaluation.report import NOTE, html_report
    from cgrdqn.world.scenario import load_scenario

    for path in filter(None, (csv, report)):
        if path.is_dir() or not path.parent.is_dir():  # Fail before the episodes run.
            raise InputError(f"{path}: expected a file in a folder that exists")
    chosen = load_scenario(scenario).under(weather, loss)
    names = [name.strip() for name in schedulers.split(",")]
    found = compare(chosen, names, range(seed, seed + episodes), options.load_policy(policy), jobs)
    if csv:
        write_whole(csv, found.episodes.to_csv(index=False))
    if report:
        title = f"{chosen.name}: {episodes} episodes from seed {seed}"
        write_whole(report, html_report(found, title))
    if as_json:
        print_json({"scenario": chosen.name, "episodes": episodes, "seed": seed, "results": found.results()})
    else:
        show(found)
        results.print(NOTE)


def compare(
    scenario: "Scenario", names: Sequence[str], seeds: range, policy: "Policy", jobs: int
) -> "Comparison":
    import pandas as pd

    from cgrdqn.evaluation.comparison import Comparison
    from cgrdqn.evaluation.trials import Trial, run_trials

    sys.path.append(str(Path.cwd()))  # For a user's module:Class.
    # Seed by seed, so that a name that cannot run fails at once.
    trials = [Trial(scenario, name, seed, policy.path) for seed in seeds for name in dict.fromkeys(names)]
    with progress_bar() as bar:
        episodes = bar.track(run_trials(trials, jobs), len(trials), description="episodes")
        return Comparison(pd.DataFrame(episodes))


def show(found: "Comparison") -> None:
    print_table(found.table())
    print_table(found.count_table())
    if len(found.schedulers) > 1:
        print_table(found.lead_table())
