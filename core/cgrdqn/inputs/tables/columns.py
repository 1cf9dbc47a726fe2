"""Finding columns by their usual names, or by the names that a user gives."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables.cells import quoted


@lru_cache(maxsize=16_384)
def plain(name: str) -> str:
    """Return lower-case words without accents or punctuation: "SiteID" and "Site_Id #" give "site id"."""
    name = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name[:100]))
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def is_named(name: str, pattern: str) -> bool:
    return re.fullmatch(pattern, plain(name)) is not None


def look_up(wanted: str, header: Collection[str]) -> str:
    for name in (wanted, *(name for name in header if plain(name) == plain(wanted))):
        if name in header:
            return name
    raise InputError(f"--column: there is no column {quoted(wanted)} among {quoted(*header)}")


def best_named(role: str, patterns: Iterable[str], candidates: Collection[str]) -> str | None:
    """Return the column that matches the earliest pattern. Raise InputError if two match it."""
    for pattern in patterns:
        if found := [name for name in candidates if is_named(name, pattern)]:
            return only(role, found)
    return None


def first_named(patterns: Iterable[str], candidates: Collection[str]) -> str | None:
    """Return the first column that matches the earliest pattern."""
    return next((name for pattern in patterns for name in candidates if is_named(name, pattern)), None)


def only(role: str, candidates: list[str], hint: str = "") -> str:
    if len(candidates) > 1:
        raise InputError(
            f"the {role} could be any of the columns {quoted(*candidates)}; "
            f"choose with --column {role}=NAME{hint}"
        )
    return candidates[0]
