"""Turns times marked with a zone into the local time of their sites."""

from collections import Counter
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables.codes import factorize
from cgrdqn.inputs.tables.zones import zone_at, zone_named
from cgrdqn.model.arrays import Floats, Ints


def site_zones(position: Floats, named: str | None, all_utc: bool) -> list[ZoneInfo]:
    """Return a zone for each of the [sites, 2] positions, or [] if the times are to be taken as local."""
    if named:
        return [zone_named(named)] * len(position)
    found = [None if np.isnan(lat) else zone_at(lat, lon) for lat, lon in position.tolist()]
    if usual := Counter(filter(None, found)).most_common(1):
        return [zone or usual[0][0] for zone in found]
    if all_utc:
        raise InputError(
            "its times are in UTC, and no position shows the local time; "
            "name the zone with --timezone, such as --timezone Europe/Berlin, or --timezone UTC to keep them"
        )
    return []


def to_local(utc_s: Ints, site: Ints, zones: list[ZoneInfo]) -> Ints:
    local_s = np.empty_like(utc_s)
    for zone in set(zones):
        here = np.array([each is zone for each in zones])[site]
        codes, moments = factorize(utc_s[here])
        local = pd.DatetimeIndex(moments.astype("datetime64[s]"), tz="UTC").tz_convert(zone).tz_localize(None)
        local_s[here] = local.to_numpy().astype(np.int64)[codes]
    return local_s
