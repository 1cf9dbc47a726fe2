"""Homographies: (3, 3) matrices that map one view of a plane to another."""

import numpy as np

from cgrdqn.model.arrays import Floats


def mapped(homography: Floats, points: Floats) -> Floats:
    """Return (n, 2) points as the other view sees them."""
    projected = points @ homography[:, :2].T + homography[:, 2]
    return projected[:, :2] / projected[:, 2:]


def jacobians(homography: Floats, points: Floats) -> Floats:
    """Return (n, 2, 2) how it turns and stretches a small step at each of (n, 2) points."""
    depth = points @ homography[2, :2] + homography[2, 2]
    bend = mapped(homography, points)[:, :, None] * homography[2, :2]
    stretch: Floats = (homography[:2, :2] - bend) / depth[:, None, None]
    return stretch


def inverse(homography: Floats) -> Floats:
    return np.asarray(np.linalg.inv(homography), float)
