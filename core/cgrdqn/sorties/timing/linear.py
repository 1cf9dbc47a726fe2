"""A linear program, built a row at a time and solved by HiGHS."""

import math
from collections.abc import Iterable
from typing import Literal

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import csc_array

from cgrdqn.model.arrays import Floats

_LARGE = 3_000
"""From this many variables on, the interior-point method is quicker than the simplex."""
Terms = Iterable[tuple[int, float]]
"""Variables with their coefficients."""


class LinearProgram:
    def __init__(self) -> None:
        self._variables: list[tuple[float, float, float]] = []
        self._entries: list[tuple[int, int, float]] = []
        self._bounds: list[float] = []

    def variable(self, low: float = 0, high: float = math.inf, worth: float = 0) -> int:
        self._variables.append((low, high, worth))
        return len(self._variables) - 1

    def at_most(self, terms: Terms, bound: float) -> None:
        row = len(self._bounds)
        self._entries += [(row, variable, coefficient) for variable, coefficient in terms]
        self._bounds.append(bound)

    def maximise(self) -> tuple[Floats, float] | None:
        """Return the best values and their total worth, or None if no values keep within every bound."""
        low, high, worth = np.array(self._variables).T
        rows, columns, values = zip(*self._entries, strict=True)
        matrix = csc_array((values, (rows, columns)), (len(self._bounds), len(worth)))
        method: Literal["highs-ds", "highs-ipm"] = "highs-ds" if len(worth) < _LARGE else "highs-ipm"
        result = linprog(-worth, matrix, self._bounds, bounds=np.column_stack([low, high]), method=method)  # type: ignore[call-overload]
        return None if result.x is None else (result.x, float(worth @ result.x))
