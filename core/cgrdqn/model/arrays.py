"""Array types. Docstrings give shapes with N drones, S sites and P drone-site pairs in reach."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def sum_by(group: Ints, values: Floats, groups: int) -> Floats:
    """Return the (groups, ...) sums of the rows of `values` (P, ...), by `group`."""
    totals = np.zeros((groups, *values.shape[1:]))
    np.add.at(totals, group, values)
    return totals
