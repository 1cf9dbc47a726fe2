"""Reads lists of sites or drones, one to a row. A bad value is an error, never silently dropped."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import isnan

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables import positions
from cgrdqn.inputs.tables.cells import quoted, unpacked
from cgrdqn.inputs.tables.columns import best_named, is_named, look_up, plain
from cgrdqn.inputs.tables.numbers import parse_numbers, usual_mark
from cgrdqn.inputs.tables.options import DecimalMark, ListOptions
from cgrdqn.inputs.tables.table import SEPARATORS, Table, parse_table

MAX_BYTES = 50_000_000
MAX_ROWS = 100_000

Names = Mapping[str, tuple[str, ...]]
"""Patterns over a column's plain name, by role. Earlier patterns win."""

_NOTHING = r"|-+|\u2013|\u2014|\?|n/?a|#n/a|nan|null|none|unknown"
_TOTAL = r"(grand |sub ?)?totals?:?|sum|summe|gesamt"


@dataclass(frozen=True)
class ListReading:
    """How a file was read."""

    source: str
    rows: int
    columns: dict[str, str]
    """By role."""
    unused_columns: list[str]
    skipped: dict[str, list[int]]
    """Row or feature numbers by reason."""
    notes: list[str]

    @property
    def skipped_rows(self) -> int:
        return sum(map(len, self.skipped.values()))


def parse_list(data: bytes, names: Names, options: ListOptions, fits: Callable[[list[str]], bool]) -> Table:
    """Return the list's table. `fits` says whether a sheet with a given header could be the list."""
    known = "|".join((positions.ANY_NAME, *(pattern for each in names.values() for pattern in each)))
    given = {plain(name) for name in options.columns.values()}

    def familiarity(row: Sequence[str]) -> int:
        return sum(plain(cell) in given or is_named(cell, known) for cell in set(row))

    def could_be(table: Table) -> bool:
        header = list(table.cells.columns)
        return given <= set(map(plain, header)) and (bool(given) or fits(header))

    return parse_table(data, options.encoding, familiarity, options.sheet, could_be)


class Listing:
    """A table with its columns' roles. Each method's result has an entry for each row not skipped."""

    def __init__(
        self,
        table: Table,
        names: Names,
        options: ListOptions,
        unit: str = "row",
        unwanted_kinds: Sequence[str] = (),
    ) -> None:
        """Find the columns, first skipping the rows whose `kind` column is one of `unwanted_kinds`."""
        if len(table.cells) > MAX_ROWS:
            raise InputError(f"it has {len(table.cells):,} {unit}s; the limit is {MAX_ROWS:,}")
        if unknown := options.columns.keys() - {*names, *positions.ROLES}:
            raise InputError(f"--column: {quoted(*unknown)} is not among {quoted(*names, *positions.ROLES)}")
        self.table, self.options, self.unit = table, options, unit
        self.cells = unpacked(table.cells).map(str.strip).astype(object)
        self.notes, self.skipped = list(table.notes), dict[str, list[int]]()
        self.columns = {role: look_up(name, self.cells.columns) for role, name in options.columns.items()}
        self.skip(self.cells.iloc[:, 0].str.fullmatch(_TOTAL, case=False), "a total of other rows")
        for name in self.cells.columns:
            for kind in unwanted_kinds if plain(name) == "kind" else ():
                self.skip(self.cells[name].str.lower() == kind, f"a {kind}")
        # A fleet's station column may mix site ids and positions, so it is never the position column.
        free = [name for name in self._free() if not is_named(name, "|".join(names.get("site", ())))]
        self.columns |= positions.find_position_columns(self.cells[free], self.columns, options.crs)
        for role, patterns in names.items():
            if role not in self.columns and (found := best_named(role, patterns, self._free())):
                self.columns[role] = found

    @property
    def has_positions(self) -> bool:
        roles = self.columns.keys()
        return roles >= {"lat", "lon"} or bool(roles & {"latlon", "lonlat"})

    def skip(self, which: pd.Series | Sequence[bool], reason: str) -> None:
        if (chosen := np.asarray(which, bool)).any():
            self.skipped.setdefault(reason, []).extend(self.cells.index[chosen].tolist())
            self.cells = self.cells[~chosen]
        if self.cells.empty:
            raise InputError(f"no {self.unit} can be used ({'; '.join(self.skipped)})")

    def texts(self, role: str) -> list[str]:
        return self.cells[self.columns[role]].tolist() if role in self.columns else [""] * len(self.cells)

    def values(self, role: str) -> list[str]:
        """Return `texts(role)`, with placeholders such as "n/a" made empty."""
        texts = pd.Series(self.texts(role), dtype=object)
        return texts.mask(texts.str.fullmatch(_NOTHING, case=False), "").tolist()

    def numbers(self, role: str, low: float, high: float, unit: str = "") -> list[float | None]:
        """Return a role's numbers, None where empty. `unit` is a pattern for a suffix, such as "m"."""
        written = pd.Series(self.values(role), self.cells.index, object, self.columns.get(role))
        bare = written.str.replace(rf"(?i)(?<=\d)\s*(?:{unit})$", "", regex=True).to_frame()
        decimal = DecimalMark.POINT if self.table.typed_numbers else self.options.decimal
        others = usual_mark(self.table.separator, self.texts("lat"))
        # Only traffic reaches the thousands. For other roles the file's usual mark decides what 1.250 is.
        numbers = parse_numbers(bare, decimal, others, whole=role == "traffic")[:, 0]
        if (bad := (written != "").to_numpy() & ~((low <= numbers) & (numbers <= high))).any():
            raise self.fault(int(bad.argmax()), [role], f"is not a number from {low:,g} to {high:,.0f}")
        return [None if isnan(number) else number for number in numbers.tolist()]

    def positions(self) -> list[tuple[float, float] | None]:
        roles = [role for role in positions.ROLES if role in self.columns]
        cells = pd.DataFrame(
            {self.columns[role]: self.values(role) for role in roles}, self.cells.index, dtype=object
        )
        found = positions.parse_positions(cells, self.columns, self.options.crs)
        if (bad := found.faulty[found.place]).any():
            problem = f"is not a latitude within ±90 and a longitude within ±180; {positions.CRS_HINT}"
            raise self.fault(int(bad.argmax()), roles, problem)
        return [None if isnan(lat) else (lat, lon) for lat, lon in found.lat_lon[found.place].tolist()]

    def fault(self, place: int, roles: Sequence[str], problem: str) -> InputError:
        names, row = [self.columns[role] for role in roles], self.cells.iloc[place]
        return InputError(f"{self.unit} {row.name}, {quoted(*names)}: {quoted(*row[names])} {problem}")

    def repeats(self, ids: Sequence[str], entries: Sequence[object]) -> Iterator[bool]:
        """Yield whether each row repeats an earlier one. Raise InputError if unequal entries share an id."""
        first: dict[str, int] = {}
        for place, name in enumerate(ids):
            if entries[earlier := first.setdefault(name, place)] != entries[place]:
                raise self.fault(
                    place,
                    ["id"],
                    f"is also the id in {self.unit} {self.cells.index[earlier]}, which has other values; "
                    "rename one, or choose another column with --column id=NAME",
                )
            yield earlier != place

    def reading(self) -> ListReading:
        table = self.table
        form = f"sheet {quoted(table.sheet)}" if table.sheet else f"split by {SEPARATORS[table.separator]}"
        source = f"{form}, header in row {table.header_row}" if table.header_row else "GeoJSON"
        return ListReading(source, len(table.cells), self.columns, self._free(), self.skipped, self.notes)

    def _free(self) -> list[str]:
        taken = set(self.columns.values())
        return [name for name in self.cells.columns if name not in taken and (self.cells[name] != "").any()]
