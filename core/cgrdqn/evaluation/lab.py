"""The bench that the published experiments run on."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import cgrdqn
from cgrdqn.evaluation.comparison import Comparison
from cgrdqn.evaluation.trials import Row, Trial, run_trials
from cgrdqn.files import drop_unfinished_line
from cgrdqn.scheduling.policy import SHIPPED
from cgrdqn.world.scenario import Scenario
from cgrdqn.world.world import FIRST_TEST_SEED, FIRST_VALIDATION_SEED

FIRST_SEED = 2 * FIRST_TEST_SEED
"""The shipped policy's test seeds. Those below were seen before it was designed."""
_MARGIN_STEP, _LARGEST_MARGIN = 0.01, 0.14
_AS_MANY = 0.001
"""A share met that is this close counts as equal, so that noise does not buy a larger margin."""


class Lab:
    """Runs trials, and caches the results in its folder so that a stopped run can resume."""

    def __init__(
        self, folder: Path, jobs: int, share: float, counts: Scenario | None, on_trial: Callable[[], None]
    ) -> None:
        self.folder, self.counts = folder, counts
        self._jobs, self._share, self._on_trial = jobs, share, on_trial
        self._log = folder / "episodes.jsonl"
        self._log.touch()
        drop_unfinished_line(self._log)
        self._rows: dict[str, Row] = dict(map(json.loads, self._log.read_text().splitlines()))
        files = [*Path(cgrdqn.__file__).parent.rglob("*.py"), *SHIPPED.parent.glob("*.onnx")]
        self._release = _digest(path.read_bytes() for path in sorted(files))

    def compare(
        self, scenario: Scenario, schedulers: Sequence[str], episodes: int, first_seed: int = FIRST_SEED
    ) -> Comparison:
        seeds = range(first_seed, first_seed + max(1, round(episodes * self._share)))
        trials: dict[str, Trial] = {}
        for name in schedulers:
            file = name.partition("=")[2]
            trained = Path(file).read_bytes() if file.endswith(".onnx") else b""
            inputs = _digest([repr((self._release, scenario, name)).encode(), trained])
            trials |= {
                f"{inputs}-{seed}": Trial(scenario, name, seed, SHIPPED, counts=False) for seed in seeds
            }
        if missing := [key for key in trials if key not in self._rows]:
            rows = run_trials([trials[key] for key in missing], self._jobs)
            for key, row in zip(missing, rows, strict=True):
                self._rows[key] = row
                with self._log.open("a") as log:
                    log.write(json.dumps([key, row]) + "\n")
                self._on_trial()
        return Comparison(pd.DataFrame([self._rows[key] for key in trials]))

    def tuned_margin(self, scenario: Scenario, episodes: int) -> str:
        """Return `margin` with the smallest margin that meets as many sites as CGR-DQN on validation seeds.

        If none does, it is the smallest that meets as many as any margin can.
        """

        def met(name: str) -> float:
            return (
                self.compare(scenario, [name], episodes, FIRST_VALIDATION_SEED).mean(name, "met_share").mean
            )

        wanted, tried = met("cgr-dqn") - _AS_MANY, dict[float, float]()
        for margin in np.arange(0, _LARGEST_MARGIN + _MARGIN_STEP / 2, _MARGIN_STEP).tolist():
            tried[margin] = met(f"margin={margin:.3f}")
            if tried[margin] >= wanted or margin - max(tried, key=tried.__getitem__) > 1.5 * _MARGIN_STEP:
                break
        wanted = min(wanted, max(tried.values()) - _AS_MANY)
        margin = min(margin for margin, share in tried.items() if share >= wanted)
        if margin and met(between := f"margin={margin - _MARGIN_STEP / 2:.3f}") >= wanted:
            return between
        return f"margin={margin:.3f}"

    def training_folder(self, name: str, seed: int) -> Path:
        return self.folder / "training" / f"{name}-{seed}"


def _digest(parts: Iterable[bytes]) -> str:
    """Return a cache key, which changes with the code, the scenario or a trained file."""
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]
