"""Groups rows by integer codes, which is many times quicker than by their values."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cgrdqn.model.arrays import Ints

Mask = NDArray[np.bool_]


def factorize(values: NDArray[Any]) -> tuple[Ints, NDArray[Any]]:
    """Return codes and the values they stand for. The size hint keeps the hash table in the CPU cache."""
    return pd.factorize(values, use_na_sentinel=values.dtype.kind != "f", size_hint=8192)


def pair(first: Ints, second: Ints) -> Ints:
    """Return one code per distinct pair of codes. There may be gaps, but few enough to index an array."""
    codes: Ints = first * (second.max() + 1) + second
    return codes if codes.max() < 2 * len(codes) else factorize(codes)[0]


def repeated(codes: Ints, among: Mask) -> Mask:
    """Mark the rows of `among` whose code already occurred in an earlier row of `among`."""
    if np.bincount(codes).max() == 1:
        return np.zeros_like(among)
    rows = np.arange(len(codes))
    first = np.full(codes.max() + 1, len(codes))
    np.minimum.at(first, codes[among], rows[among])
    return among & (first[codes] < rows)


def examples(codes: Ints) -> Ints:
    """Return, for each code, the index of a row that has it. Unused codes get row 0."""
    rows = np.zeros(codes.max() + 1, np.int64)
    rows[codes] = np.arange(len(codes))
    return rows
