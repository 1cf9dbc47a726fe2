"""cgrdqn experiments: rebuilds the published results."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cgrdqn.errors import InputError
from cgrdqn.files import write_whole
from cgrdqn_cli.options import JobsOption
from cgrdqn_cli.terminal import notes, progress_bar, results

if TYPE_CHECKING:
    from cgrdqn.evaluation.lab import Lab


def experiments(
    out: Annotated[Path, typer.Option(help="For tables, figures and training runs.", metavar="DIR")],
    only: Annotated[list[str] | None, typer.Option(help="One experiment; repeatable. Default: all.")] = None,
    counts_scenario: Annotated[
        Path | None, typer.Option(help="A scenario made from real counts, to add.")
    ] = None,
    share: Annotated[
        float, typer.Option(min=0, max=100, help="Of the published numbers of test episodes.")
    ] = 1,
    jobs: JobsOption = 2,
) -> None:
    """Rebuild the tables and figures of docs/results/scheduler.md. Run it again to resume after Ctrl-C."""
    from cgrdqn.evaluation.experiments import EXPERIMENTS, markdown
    from cgrdqn.evaluation.lab import Lab
    from cgrdqn.world.scenario import load_scenario

    if unknown := set(only or []) - EXPERIMENTS.keys():
        raise InputError(f"no experiment {min(unknown)!r}. Choose from {', '.join(EXPERIMENTS)}")
    counts = load_scenario(str(counts_scenario)) if counts_scenario else None
    out.mkdir(parents=True, exist_ok=True)
    with progress_bar() as bar:
        task = bar.add_task("", total=None)
        lab = Lab(out, jobs, share, counts, on_trial=lambda: bar.advance(task))
        for name in only or EXPERIMENTS:
            bar.update(task, description=name)
            if name == "training":
                _train_all(lab, jobs)
            tables = "\n\n".join(map(markdown, EXPERIMENTS[name](lab)))
            write_whole(out / f"{name}.md", tables + "\n")
    results.print(f"Wrote the tables and figures to {out}.")


def _train_all(lab: "Lab", jobs: int) -> None:
    from cgrdqn.evaluation.experiments import LEARNERS, RECIPE_VARIANTS, TRAINING_SEEDS

    runs = {(name, seed): ["--scheduler", name] for seed in TRAINING_SEEDS for name in LEARNERS}
    runs |= {(name, 0): ["--set", setting] for name, setting in RECIPE_VARIANTS.items()}

    def train(run: tuple[str, int]) -> None:
        name, seed = run
        folder = lab.training_folder(name, seed)
        if not (folder / "policy.onnx").exists() or (folder / "checkpoint.pt").exists():
            command = [sys.executable, "-m", "cgrdqn_cli", "train"]
            options = [f"--out={folder}", f"--seed={seed}", "--compare=0", *runs[run]]
            done = subprocess.run([*command, *options], capture_output=True, text=True)
            if done.returncode:
                raise InputError(f"training {name} failed: {done.stderr.strip().splitlines()[-1]}")
            notes.print(f"Trained {name}, seed {seed}.")

    with ThreadPoolExecutor(jobs) as threads:
        list(threads.map(train, runs))
