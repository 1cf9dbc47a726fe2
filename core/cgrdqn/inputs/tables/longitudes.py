"""Longitudes that can be averaged and compared across the antimeridian."""

import numpy as np
from numpy.typing import ArrayLike

from cgrdqn.model.arrays import Floats


def wrapped(lon: ArrayLike, around: ArrayLike = 0) -> Floats:
    """Return the longitudes, moved by whole turns to within 180 degrees of `around`."""
    return np.asarray(lon + 360 * np.round(np.subtract(around, lon) / 360), np.float64)
