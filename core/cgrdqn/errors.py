"""The errors cgrdqn raises on purpose. Each message is written for the user to read."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any


class CgrdqnError(Exception):
    """Base of every error below."""


class InputError(CgrdqnError):
    """A file, option or request that cannot be used as it is."""


class NotFoundError(CgrdqnError):
    """No such fleet, drone or site."""


class ConflictError(CgrdqnError):
    """A valid request that the present state rules out."""


class UnavailableError(CgrdqnError):
    """The store or the service cannot be reached. Trying again later may work."""


class BusyError(UnavailableError):
    """More was asked than a stated rate or queue allows."""

    def __init__(self, message: str, retry_after_s: int = 1) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


@contextmanager
def naming(path: object) -> Iterator[None]:
    """Put `path` before the message of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def describe_invalid(problems: Sequence[Mapping[str, Any]], most: int = 3) -> str:
    """Return Pydantic's error list as one line that names fields and causes, but quotes no values."""
    # A list whose only item is bad is also reported as too short, which would mislead.
    holders = {tuple(problem["loc"][:depth]) for problem in problems for depth in range(len(problem["loc"]))}
    problems = [p for p in problems if p["type"] != "too_short" or tuple(p["loc"]) not in holders]
    lines = []
    for problem in problems[:most]:
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part:.40}" for part in problem["loc"])
        cause = "unknown key" if problem["type"] == "extra_forbidden" else problem["msg"]
        cause = cause.removeprefix("Value error, ")
        lines.append(f"{path.removeprefix('.')}: {cause}" if path else cause)
    if len(problems) > most:
        lines.append(f"and {len(problems) - most} more")
    return "; ".join(lines)
