"""Operations on columns of text, each done once per distinct value.

In a long file a column may be "packed": fixed-width UTF-8 bytes (a multiple of 8) instead of strings.
"""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cgrdqn.inputs.tables.codes import Mask, examples, factorize, pair
from cgrdqn.model.arrays import Ints

_SAMPLE_ROWS = 200


def distinct(cells: pd.Series | NDArray[Any]) -> tuple[Ints, pd.Series]:
    """Return integer codes and the distinct trimmed values, such that `values[codes]` gives the cells."""
    array = np.asarray(cells).ravel()
    if array.dtype.kind == "S":
        codes, values = _factorize_packed(array)
    else:
        codes, values = factorize(array)
    written = _strings(values)
    if (trimmed := list(map(str.strip, written))) == written:
        return codes, pd.Series(written, dtype=object)
    merged, values = factorize(np.array(trimmed, dtype=object))
    return merged[codes], pd.Series(values, dtype=object)


def unpacked(cells: pd.DataFrame) -> pd.DataFrame:
    columns = {name: np.array(_strings(column.to_numpy()), dtype=object) for name, column in cells.items()}
    return pd.DataFrame(columns, cells.index, dtype=object)


def blank(cells: pd.Series) -> Mask:
    if (array := cells.to_numpy()).dtype.kind != "S":
        return matches(cells, "")
    first = array.astype("S1").view(np.uint8)
    found: Mask = first == 0
    if (unsure := ~found & ((first <= ord(" ")) | (first > ord("~")))).any():
        found[unsure] = matches(cells[unsure], "")
    return found


def matches(cells: pd.Series, pattern: str) -> Mask:
    codes, values = distinct(cells)
    return values.str.fullmatch(pattern, case=False).to_numpy(bool)[codes]


def sample(cells: pd.DataFrame) -> pd.DataFrame:
    """Return rows from all through a table, at golden-ratio steps so as not to alias with its own cycle."""
    if len(cells) > _SAMPLE_ROWS:
        cells = cells.iloc[np.unique((np.arange(_SAMPLE_ROWS) * 0.618034 % 1 * len(cells)).astype(int))]
    return unpacked(cells)


def quoted(*texts: str, most: int = 12) -> str:
    """Return the texts quoted, shortened and escaped, for an error message."""
    shown = ", ".join(repr(text if len(text) <= 40 else f"{text[:40]}...") for text in texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most} more"


def _factorize_packed(cells: NDArray[Any]) -> tuple[Ints, NDArray[Any]]:
    """Factorize packed cells as 64-bit integers, eight bytes at a time."""
    first, *others = cells.view(np.int64).reshape(len(cells), cells.itemsize // 8).T
    codes, words = factorize(first)
    if not (others := [word for word in others if word.any()]):
        return codes, words.view("S8")
    for word in others:
        codes = factorize(pair(codes, factorize(word)[0]))[0]
    return codes, cells[examples(codes)]


def _strings(values: NDArray[Any]) -> list[str]:
    listed: list[Any] = values.tolist()
    return list(map(bytes.decode, listed)) if listed and isinstance(listed[0], bytes) else listed


def label(text: str) -> str | None:
    """Return a cell as a name: at most 100 whole characters, or None if it is empty."""
    return " ".join(re.sub(r"[\ud800-\udfff]", "", text).split())[:100] or None
