"""What reading a count file costs, against a plain `pandas.read_csv`, and how that grows with the rows.

Usage: python benchmarks/count_reading.py [LAYOUT ...]
"""

import sys
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from cgrdqn.inputs.counts.reader import read_counts

ROWS = 1_000_000
REPEATS = 3


def frame(rows: int, sites: int, step: str, form: str) -> pd.DataFrame:
    """Four approaches to each site, all counted at every step."""
    row = np.arange(rows)
    site = row // 4 % sites
    times = pd.date_range("2024-01-01", periods=rows // (4 * sites), freq=step).strftime(form)
    return pd.DataFrame(
        {
            "site": 1000 + site,
            "direction": np.array(list("NESW"))[row % 4],
            "lat": (52.4 + site / 5000).round(5),
            "lon": (13.3 + site % 37 / 200).round(5),
            "date": np.asarray(times)[row // (4 * sites)],
        }
    )


def long(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    return frame(rows, 50, "15min", "%Y-%m-%d %H:%M").assign(count=rng.integers(0, 600, rows))


def long_utc(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """With row numbers, speeds, a year of times in UTC, and one count in a hundred missing."""
    counts = pd.Series(rng.integers(0, 600, rows), dtype="Int64").mask(rng.random(rows) < 0.01)
    table = frame(rows, 8, "15min", "%Y-%m-%dT%H:%M:%SZ")
    return table.assign(id=np.arange(rows), count=counts, speed=rng.uniform(5, 70, rows).round(2))


def wide(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    hours = {f"{hour}:00": rng.integers(0, 2000, rows) for hour in range(24)}
    return frame(rows, 500, "D", "%Y-%m-%d").assign(**hours)


def wide_gaps(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """With one count in a hundred missing."""
    table = wide(rows, rng)
    return table.assign(
        **{n: table[n].astype("Int64").mask(rng.random(rows) < 0.01) for n in table.columns[5:]}
    )


def cpu_s(read: Callable[[Path], object], path: Path) -> float:
    began_s = time.process_time()
    read(path)
    return time.process_time() - began_s


def measure(path: Path) -> tuple[float, float, float]:
    """The least CPU seconds of pandas and of cgrdqn, run by turns, and cgrdqn's peak megabytes."""
    pandas_s, ours_s = np.min(
        [(cpu_s(pd.read_csv, path), cpu_s(read_counts, path)) for _ in range(REPEATS)], 0
    )
    tracemalloc.start()
    read_counts(path)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return pandas_s, ours_s, peak_bytes / 1e6


def main() -> None:
    print("| layout | MB | pandas, s | cgrdqn, s | ratio | peak MB | time, 10x rows | memory, 10x rows |")
    print("| --- " * 8 + "|")
    for layout in (long, long_utc, wide, wide_gaps):
        if sys.argv[1:] and layout.__name__ not in sys.argv:
            continue
        with TemporaryDirectory() as folder:
            path, results = Path(folder) / "counts.csv", []
            for rows in (ROWS // 10, ROWS):
                layout(rows, np.random.default_rng(0)).to_csv(path, index=False)
                results.append(measure(path))
            (_, small_s, small_mb), (pandas_s, ours_s, peak_mb) = results
            print(
                f"| {layout.__name__} | {path.stat().st_size / 1e6:.0f} | {pandas_s:.2f} | {ours_s:.2f} "
                f"| {ours_s / pandas_s:.1f} | {peak_mb:.0f} "
                f"| {ours_s / small_s:.1f} | {peak_mb / small_mb:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
