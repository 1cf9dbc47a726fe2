"""Tells from the name of a vehicle type whether it is road traffic."""

import re

from cgrdqn.inputs.tables.columns import plain

_OFF_ROAD = re.compile(
    r"\b((light|mono|city)?rail(type|way|car|jet)?|tram(way|car)?|(freight)?train|subway|metro|underground"
    r"|locomotive|lrt|lrv|street ?car|cable ?car|funicular|gondola|(strassen|stadt|eisen|seil|[su])?bahn|zug"
    r"|ship|boat|ferry|vessel|aircraft|(air|aero)?plane|helicopter|drone|uav"
    r"|ped(type|estrian)?|person|wheelchair|container(type)?)s?\b"
)
_ON_ROAD = re.compile(r"\b(bus|coach|truck|lorry|trailer|van|taxi|road)\b")
_BICYCLE = re.compile(r"(?i)(?<!motor)(?<!motor[ _-])(bike|bicycle|cyclist)|fahrrad")


def is_off_road(kind: str) -> bool:
    """Return whether a type goes by rail, water, air or on foot. A "rail replacement bus" does not."""
    words = re.sub(r"\d+", " ", plain(kind).casefold())
    return bool(_OFF_ROAD.search(words)) and not _ON_ROAD.search(words)


def is_bicycle(kind: str) -> bool:
    return _BICYCLE.search(kind) is not None
