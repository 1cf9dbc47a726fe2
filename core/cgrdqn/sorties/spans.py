"""Sets of time, as sorted lists of spans."""

from collections.abc import Iterable, Sequence

from cgrdqn.model.survey import Span


def merged(spans: Iterable[Span]) -> list[Span]:
    """Return the union, with spans that touch joined."""
    union: list[Span] = []
    for since_s, until_s in sorted(spans):
        if union and since_s <= union[-1][1]:
            union[-1] = union[-1][0], max(union[-1][1], until_s)
        elif since_s < until_s:
            union.append((since_s, until_s))
    return union


def within(spans: Iterable[Span], since_s: float, until_s: float) -> list[Span]:
    return [(max(a, since_s), min(b, until_s)) for a, b in spans if max(a, since_s) < min(b, until_s)]


def outside(spans: Iterable[Span], since_s: float, until_s: float) -> list[Span]:
    """Return the parts of a period that merged `spans` leave free."""
    ends = [since_s, *(end for span in within(spans, since_s, until_s) for end in span), until_s]
    return [(a, b) for a, b in zip(ends[::2], ends[1::2], strict=True) if a < b]


def length_s(spans: Iterable[Span]) -> float:
    return sum(until_s - since_s for since_s, until_s in spans)


def last_s(spans: Sequence[Span], seconds: float) -> list[Span]:
    """Return the last so many seconds of some spans."""
    parts = []
    for since_s, until_s in reversed(spans):
        if seconds > 0:
            parts.append((max(since_s, until_s - seconds), until_s))
            seconds -= until_s - since_s
    return parts[::-1]
