"""Reads a list of docks. It is a list of sites, with the number of drones at each."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from cgrdqn.errors import describe_invalid, naming
from cgrdqn.inputs.sites import placed_rows
from cgrdqn.inputs.tables import positions
from cgrdqn.inputs.tables.columns import is_named
from cgrdqn.inputs.tables.listing import ListReading, Names
from cgrdqn.inputs.tables.options import ListOptions
from cgrdqn.model.settings import MAX_DRONES
from cgrdqn.model.survey import Dock

_NAMES: Names = {
    "id": (
        "(dock|depot|place|site|station) id|id",
        "dock|depot|place|site|station",
        "((dock|depot|place|site|station) )?name|label|title|code|ref|nom|nombre|naam|bezeichnung",
    ),
    "drones": ("((number|no|num) (of )?)?(drones|docks|aircraft)|(drone|dock) count", "count|quantity|qty"),
}


@dataclass(frozen=True)
class DocksFile:
    docks: list[Dock]
    """In the file's order."""
    reading: ListReading


def read_docks(path: Path, options: ListOptions = ListOptions()) -> DocksFile:  # noqa: B008 (it is frozen)
    """Return a file's docks. Raise InputError, naming the file, if it is unreadable or ambiguous."""
    with naming(path):
        rows = placed_rows(path, options, _NAMES, _could_be_docks, unwanted_kinds=("site",))
        ids = rows.texts("id")
        if "id" not in rows.columns:
            ids = [f"dock{number}" for number in range(1, len(ids) + 1)]
        docks = []
        listed = zip(ids, filter(None, rows.positions()), rows.numbers("drones", 1, MAX_DRONES), strict=True)
        for row, (name, (lat, lon), drones) in enumerate(listed):
            if drones and drones % 1:
                raise rows.fault(row, ["drones"], "is not a whole number")
            try:
                docks.append(Dock(id=name, lat=lat, lon=lon, drones=int(drones or 1)))
            except ValidationError as error:
                raise rows.fault(row, ["id"], f"will not do: {describe_invalid(error.errors())}") from None
        rows.skip(list(rows.repeats(ids, docks)), "a repeat of an earlier dock")
    return DocksFile(list(dict.fromkeys(docks)), rows.reading())


def _could_be_docks(header: list[str]) -> bool:
    return any(is_named(name, f"{positions.ANY_NAME}|x|easting") for name in header)
