# SPDX-License-Identifier: GPL-2.0-only
"""Finding overlaps among address ranges, in n log n."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple


class Span(NamedTuple):
    start: int
    end: int
    item: int = 0
    """Its index in the array that it comes from."""

    def __str__(self) -> str:
        return f"{self.start:#x}-{self.end - 1:#x}"

    @property
    def size(self) -> int:
        return self.end - self.start

    def widened(self, unit: int) -> "Span":
        return Span(self.start - self.start % unit, self.end + -self.end % unit)

    def narrowed(self, unit: int) -> "Span":
        """It may come out with a size of 0, or less."""
        return Span(self.start + -self.start % unit, self.end - self.end % unit)

    def overlaps(self, other: "Span") -> bool:
        return max(self.start, other.start) < min(self.end, other.end)

    def holds(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end


def merged(spans: Iterable[Span]) -> list[Span]:
    """The same addresses, in as few as can be."""
    result: list[Span] = []
    for span in sorted(spans):
        if result and span.start <= result[-1].end:
            result[-1] = result[-1]._replace(end=max(span.end, result[-1].end))
        else:
            result.append(span)
    return result


def without(spans: Iterable[Span], holes: Iterable[Span]) -> list[Span]:
    """What is left of them, in order."""
    left, holes = [], merged(hole for hole in holes if hole.start < hole.end)
    for start, end, _ in merged(spans):
        index = bisect_left(holes, start + 1, key=lambda hole: hole.end)
        while index < len(holes) and holes[index].start < end:
            left.append(Span(start, holes[index].start))
            start, index = holes[index].end, index + 1
        left.append(Span(start, end))
    return [span for span in left if span.size > 0]


def _further(one: Span, other: Span) -> Span:
    return other if other.end > one.end else one


class Spans:
    def __init__(self, spans: Iterable[Span]) -> None:
        self._sorted = sorted(span for span in spans if span.start < span.end)
        self._furthest: list[Span] = list(accumulate(self._sorted, _further))

    def find(self, wanted: Span) -> Span | None:
        """One that overlaps it."""
        count = bisect_left(self._sorted, wanted.end, key=lambda span: span.start)
        if count and self._furthest[count - 1].overlaps(wanted):
            return self._furthest[count - 1]
        return None

    def overlapping(self) -> Iterator[tuple[Span, Span]]:
        """Each that begins inside another, with one such."""
        for span, before in zip(self._sorted[1:], self._furthest, strict=False):
            if span.start < before.end:
                yield span, before
