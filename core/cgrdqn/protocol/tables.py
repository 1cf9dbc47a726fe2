"""Replies as tables, and tables as CSV that is escaped against formula injection."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from pydantic import BaseModel

from cgrdqn.protocol.answers import SlotSchedule
from cgrdqn.protocol.schedule import Command, SiteResult

RowKind = Literal["commands", "sites"]
_SLOT_COLUMNS = ("slot", "starts_at", "scheduler", "policy", "fallback")
_ACHIEVED_COLUMNS = ("achieved_accuracy", "achieved_met")
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")
"""Matches before a formula at the start of a cell. In much of Europe, a semicolon also starts a cell."""


class Table(NamedTuple):
    columns: Sequence[str]
    rows: Iterable[Sequence[object]]


def model_table(kind: type[BaseModel], models: Iterable[BaseModel]) -> Table:
    return Table(list(kind.model_fields), (list(dict(model).values()) for model in models))


def schedule_table(schedules: Iterable[SlotSchedule], kind: RowKind) -> Table:
    """Return a row for each command of each slot, or for each site."""
    fields = Command.model_fields if kind == "commands" else [*SiteResult.model_fields, *_ACHIEVED_COLUMNS]
    rows = (
        [*(getattr(schedule, column) for column in _SLOT_COLUMNS), *cells]
        for schedule in schedules
        for cells in _entries(schedule, kind)
    )
    return Table([*_SLOT_COLUMNS, *("site" if name == "id" else name for name in fields)], rows)


def _entries(schedule: SlotSchedule, kind: RowKind) -> Iterable[Iterable[object]]:
    if kind == "commands":
        return (dict(command).values() for command in schedule.commands)
    achieved = {s.id: (s.accuracy, s.met) for s in schedule.achieved.sites} if schedule.achieved else {}
    return ([*dict(site).values(), *achieved.get(site.id, (None, None))] for site in schedule.sites)


def csv_lines(table: Table) -> Iterator[str]:
    yield _line(table.columns)
    yield from map(_line, table.rows)


def _line(row: Sequence[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_cell, row))
    return line.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, dict):
        value = json.dumps(value, ensure_ascii=False)
    return _FORMULA.sub(r"\1'", value) if isinstance(value, str) else value
