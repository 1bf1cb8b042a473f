# SPDX-License-Identifier: GPL-2.0-only
"""What is still free for a new cell."""

from collections.abc import Iterable, Sequence

from ... import colors
from ...check.spans import Span, merged, without
from ..failure import Failure
from ..wording import byte_size

PAGE, BLOCK = 0x1000, 2 << 20


def alignment(size: int) -> int:
    """Blocks spare the TLB."""
    return BLOCK if size >= BLOCK else PAGE


class Stock:
    """`more_ram` is the fix for too little of it."""

    def __init__(
        self, cpus: Iterable[int], ram: Iterable[Span], irqs: Sequence[int], more_ram: str
    ) -> None:
        self.cpus, self.ram, self.irqs = sorted(cpus), without(ram, []), list(irqs)
        self.colored: list[tuple[Span, int]] = []
        """RAM that is not in `ram`, of which only the pages of that pattern are taken."""
        self.pools: dict[bool, Span] = {}
        """Those that exist, by whether root has access to them."""
        self.functions: dict[tuple[int, int], tuple[str, str]] = {}
        """For each PCI device that a draft has, that cell's name and its partner's."""
        self.root_irq = 0
        """With which all cells' virtio slots call root. It is not in `irqs`."""
        self.aligns_naturally = False
        """Then a range of a power of two takes one entry of PMP, if there is such room."""
        self._more_ram = more_ram

    def _open_to(self, pattern: int) -> list[Span]:
        clashing = [span for span, theirs in self.colored if theirs & pattern]
        return without([*self.ram, *(span for span, _ in self.colored)], clashing)

    def largest_ram(self, pattern: int = 0) -> int:
        """Of those colours, if any."""
        if pattern:
            sizes = (span.narrowed(colors.PERIOD).size for span in self._open_to(pattern))
            return colors.capacity(pattern, max(sizes, default=0))
        return max((span.narrowed(alignment(span.size)).size for span in self.ram), default=0)

    def take_ram(self, size: int, purpose: str, from_top: bool = False) -> Span:
        natural = [size] * (self.aligns_naturally and size.bit_count() == 1)
        for unit in (*natural, alignment(size), PAGE):
            for span in reversed(self.ram) if from_top else self.ram:
                start = span.end - size if from_top else span.start + unit - 1
                taken = Span(start - start % unit, start - start % unit + size)
                if span.holds(taken):
                    self.ram = without(self.ram, [taken])
                    return taken
        largest = max((span.size for span in self.ram), default=0)
        left = f"the largest free piece has {byte_size(largest)}" if largest else "none is free"
        raise Failure(f"{purpose} needs {byte_size(size)} of RAM, and {left}; {self._more_ram}")

    def take_colors(self, size: int, pattern: int, purpose: str) -> Span:
        """Return the range that so much of those colours spreads over.

        It lies where others have left those pages free, if it can. Otherwise it is at the top,
        where no cell without colours gets in the way of a larger one that shares it later.
        """
        extent, room = colors.spread(pattern, size), self._open_to(pattern)
        ends = {span.narrowed(colors.PERIOD).end for span in room}
        ends.update(span.widened(colors.PERIOD).end for span, _ in self.colored)
        places = [Span(end - extent, end) for end in sorted(ends, reverse=True)]
        if not (places := [place for place in places if any(span.holds(place) for span in room)]):
            raise Failure(
                f"{purpose} needs {byte_size(size)} of RAM, which its colours spread over "
                f"{byte_size(extent)}, and {byte_size(self.largest_ram(pattern))} of them are "
                f"free in one piece; give it more colours, {self._more_ram}"
            )
        taken = max(places, key=lambda place: sum(s.size for s in without(self.ram, [place])))
        self.ram = without(self.ram, [taken])
        self.colored.append((taken, pattern))
        return taken

    def take_pool(self, size: int, least: int, is_served: bool, purpose: str) -> Span:
        """The one that there is, or else a new one. With no `size`, that has room for two cells."""
        if is_served not in self.pools:
            size = size or max(min(2 * least, self.largest_ram()), least)
            self.pools[is_served] = self.take_ram(size, f"the pool of {purpose}")
        return self.pools[is_served]

    def keep_root_irq(self, usable: Sequence[int]) -> None:
        """The first, unless that would leave none for cells."""
        if usable and (others := [irq for irq in self.irqs if irq != usable[0]]):
            self.root_irq, self.irqs = usable[0], others

    def reserve_cpus(self, cpus: Sequence[int]) -> None:
        """Whether a cell may have them is for the checker and the firmware to say."""
        self.cpus = [cpu for cpu in self.cpus if cpu not in cpus]

    def take_core(self, cores: Sequence[list[int]], purpose: str) -> list[int]:
        """The highest that is free as a whole, or else one CPU. Linux keeps the lowest."""
        if len(self.cpus) < 2:
            raise Failure(
                f"{purpose} needs a CPU, and Linux has only one left; "
                "do with fewer cells, or bring a CPU online"
            )
        whole = (core for core in cores if set(core) <= set(self.cpus[1:]))
        self.reserve_cpus(taken := max(whole, key=max, default=self.cpus[-1:]))
        return taken

    def longest_irqs(self) -> int:
        """How many there are in a row."""
        return max((row.size for row in merged(Span(n, n + 1) for n in self.irqs)), default=0)

    def take_irqs(self, count: int, purpose: str, alignment: int = 1) -> int:
        """Return the first of so many in a row."""
        for first in self.irqs:
            wanted = set(range(first, first + count))
            if first % alignment == 0 and wanted <= set(self.irqs):
                self.irqs = [irq for irq in self.irqs if irq not in wanted]
                return first
        raise Failure(
            f"{purpose} needs {count} unused interrupt{'s in a row' * (count > 1)}, and the "
            "machine has none; write its config by hand, with those of an unused device"
        )
