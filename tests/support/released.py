"""What earlier releases stored and answered, and how to compare it with today's."""

import pytest

from support.running import ROOT

RELEASED = ROOT / "tests/released"


def differences(now, then, tolerance=1e-9, path=""):
    """Where `now` lacks or contradicts something in `then`. It may have more fields.

    Floats may differ by the relative `tolerance`, since processors round differently.
    """
    if isinstance(then, dict) and isinstance(now, dict):
        parts = [(key, now.get(key, "<missing>"), value) for key, value in then.items()]
    elif isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        parts = list(zip(range(len(then)), now, then, strict=True))
    else:
        expected = pytest.approx(then, rel=tolerance, abs=0) if isinstance(then, float) else then
        return [] if now == expected else [f"{path}: was {then!r}, is {now!r}"]
    return [found for key, new, old in parts for found in differences(new, old, tolerance, f"{path}[{key}]")]
