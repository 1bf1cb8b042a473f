# SPDX-License-Identifier: GPL-2.0-only
"""What is still free for a new cell."""

from collections.abc import Iterable, Sequence

from ...check.spans import Span, without
from ..failure import Failure
from ..wording import byte_size

PAGE, BLOCK = 0x1000, 2 << 20


def alignment(size: int) -> int:
    """Blocks spare the TLB."""
    return BLOCK if size >= BLOCK else PAGE


class Stock:
    """`more_ram` is the fix for too little of it."""

    def __init__(
        self, cpus: Iterable[int], ram: Iterable[Span], spis: Sequence[int], more_ram: str
    ) -> None:
        self.cpus, self.ram, self.spis = sorted(cpus), without(ram, []), list(spis)
        self._more_ram = more_ram

    def largest_ram(self) -> int:
        return max((span.narrowed(alignment(span.size)).size for span in self.ram), default=0)

    def take_ram(self, size: int, purpose: str, from_top: bool = False) -> Span:
        for unit in (alignment(size), PAGE):
            for span in reversed(self.ram) if from_top else self.ram:
                start = span.end - size if from_top else span.start + unit - 1
                taken = Span(start - start % unit, start - start % unit + size)
                if span.holds(taken):
                    self.ram = without(self.ram, [taken])
                    return taken
        largest = max((span.size for span in self.ram), default=0)
        left = f"the largest free piece has {byte_size(largest)}" if largest else "none is free"
        raise Failure(f"{purpose} needs {byte_size(size)} of RAM, and {left}; {self._more_ram}")

    def reserve_cpus(self, cpus: Sequence[int]) -> None:
        """Whether a cell may have them is for the checker and the firmware to say."""
        self.cpus = [cpu for cpu in self.cpus if cpu not in cpus]

    def take_cpu(self, purpose: str) -> int:
        if len(self.cpus) < 2:
            raise Failure(
                f"{purpose} needs a CPU, and Linux has only one left; "
                "do with fewer cells, or bring a CPU online"
            )
        return self.cpus.pop()

    def take_spis(self, count: int, purpose: str) -> int:
        """Return the first of so many in a row."""
        for first in self.spis:
            if (wanted := set(range(first, first + count))) <= set(self.spis):
                self.spis = [irq for irq in self.spis if irq not in wanted]
                return first
        raise Failure(
            f"{purpose} needs {count} unused interrupt{'s in a row' * (count > 1)}, and the "
            "board's tree leaves none; write its config by hand, with those of an unused device"
        )
