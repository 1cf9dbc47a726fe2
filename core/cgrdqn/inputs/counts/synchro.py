"""What Synchro's UTDF files say that their columns do not."""

import re

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts.column_roles import ColumnRoles
from cgrdqn.inputs.counts.options import Role
from cgrdqn.inputs.tables.columns import is_named
from cgrdqn.inputs.tables.table import Table

_NETWORK = re.compile(r"(?im)^\W{0,9}(utdfversion|recordname\W{1,9}(data|intid))\b")


def refuse_network(text: str) -> None:
    """Raise InputError if a file's first text is that of a network file."""
    if _NETWORK.search(text):
        raise InputError(
            "it is Synchro's network file (UTDF), which holds lanes and timings but no dated counts; "
            "export its volume file, with the columns DATE, TIME, INTID, NBL and so on"
        )


def is_volume_file(roles: ColumnRoles) -> bool:
    return is_named(roles.column(Role.SITE) or "", "intid")


def stated_interval_min(table: Table, roles: ColumnRoles) -> int | None:
    """Return the N of a volume file's title "N Minute Counts"."""
    found = re.search(r"(?im)^([1-9]\d?) minute counts$", "\n".join(table.title))
    return int(found[1]) if found and is_volume_file(roles) else None
