"""The algebra of a Gaussian process over consecutive bins."""

from contextlib import AbstractContextManager
from functools import lru_cache

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from threadpoolctl import ThreadpoolController

from cgrdqn.model.arrays import Floats
from cgrdqn.traffic.series import HOUR_BINS

_BLAS = ThreadpoolController().select(user_api="blas")


def one_thread() -> AbstractContextManager[object]:
    """Keep BLAS to one thread. On matrices this small, more are many times slower on a busy machine."""
    limit: AbstractContextManager[object] = _BLAS.limit(limits=1)
    return limit


def condition(covariance: Floats, among: Floats, across: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Return the mean and covariance of a zero-mean Gaussian (n,), given `values` (m,).

    `among` (m, m) is their covariance with each other, and `across` (m, n) with it.
    """
    if not len(values):
        return np.zeros(len(covariance)), covariance
    root = cholesky(among, lower=True, check_finite=False)
    solved = solve_triangular(root, np.column_stack([values, across]), lower=True, check_finite=False)
    gain = solved[:, 1:]
    return solved[:, 0] @ gain, covariance - gain.T @ gain


@lru_cache(maxsize=64)
def exponential(size: int, reach_h: float) -> Floats:
    """Return (n, n) the exponential correlation."""
    return np.exp(-_apart_h(size) / reach_h)


@lru_cache(maxsize=64)
def matern(size: int, reach_h: float) -> Floats:
    """Return (n, n) the Matern 3/2 correlation, which is smoother."""
    apart: Floats = 3**0.5 * _apart_h(size) / reach_h
    return (1 + apart) * np.exp(-apart)


def _apart_h(size: int) -> Floats:
    apart_h: Floats = np.abs(np.arange(size) - np.arange(size)[:, None]) / HOUR_BINS
    return apart_h
