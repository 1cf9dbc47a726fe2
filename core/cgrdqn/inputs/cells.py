"""Columns of text, worked on once for each distinct value."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cgrdqn.inputs.codes import Mask
from cgrdqn.model.arrays import Ints

_SAMPLE_ROWS = 200


def distinct(cells: pd.Series | NDArray[Any]) -> tuple[Ints, pd.Series]:
    """Codes and trimmed values, so that work is done once a value: `values[codes]` gives the cells."""
    if isinstance(cells, pd.Series) and isinstance(coded := cells.array, pd.Categorical):
        codes = coded.codes.astype(np.int64)
        used = np.flatnonzero(np.bincount(codes))
        merged, trimmed = _trim(np.asarray(coded.categories)[used])
        renumbered = np.zeros(len(coded.categories), np.int64)
        renumbered[used] = merged
        return renumbered[codes], trimmed
    codes, values = pd.factorize(np.asarray(cells).ravel())
    merged, trimmed = _trim(values)
    return merged[codes], trimmed


def matches(cells: pd.Series, pattern: str) -> Mask:
    codes, values = distinct(cells)
    return values.str.fullmatch(pattern, case=False).to_numpy(bool)[codes]


def sample(cells: pd.DataFrame) -> pd.DataFrame:
    """Rows from all through a table, in no rhythm that its own could share."""
    if len(cells) > _SAMPLE_ROWS:
        cells = cells.iloc[np.unique((np.arange(_SAMPLE_ROWS) * 0.618034 % 1 * len(cells)).astype(int))]
    return cells.astype(object)


def quoted(*texts: str, most: int = 12) -> str:
    """Text from a file, made short and printable for a message."""
    shown = ", ".join(repr(text if len(text) <= 40 else f"{text[:40]}...") for text in texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most} more"


def _trim(values: NDArray[Any]) -> tuple[Ints, pd.Series]:
    written = values.tolist()
    if (trimmed := list(map(str.strip, written))) == written:
        return np.arange(len(values)), pd.Series(values, dtype=object)
    codes, merged = pd.factorize(np.array(trimmed, dtype=object))
    return codes, pd.Series(merged, dtype=object)
