"""A linear program, built a row at a time and solved by HiGHS."""

import math
from collections.abc import Iterable

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csc_array

from cgrdqn.model.arrays import Floats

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
        result = milp(-worth, bounds=Bounds(low, high), constraints=LinearConstraint(matrix, ub=self._bounds))
        return None if result.x is None else (result.x, float(worth @ result.x))
