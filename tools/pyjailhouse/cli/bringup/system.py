# SPDX-License-Identifier: GPL-2.0-only
"""What the system configs of all machines are made with."""

from collections.abc import Iterable, Iterator, Sequence

from ... import abi, colors
from ...check.findings import ADDRESS_BITS
from ...check.spans import Span, merged, without
from ..failure import Failure
from ..wording import byte_size
from .draft import Region
from .stock import BLOCK, PAGE
from .timing import Timing

MOST_NAMES = 4
LEFT_FOR_LINUX = 64 << 20

Part = tuple[Span, int, str]
"""With its flags and its name."""


def plain_name(vendor: str, board: str) -> str:
    """For the root cell."""
    if not board[:1].isalpha():  # it could be taken for an ID
        board = f"{vendor}-{board}".strip("-")
    is_plain = board.isascii() and board.isprintable()
    return (is_plain and board[: abi.CELL_ID_NAMELEN]) or "root"


def pages(spans: list[Span]) -> list[Span]:
    """The whole pages in them that a config can name."""
    return without(
        (span.narrowed(PAGE) for span in merged(spans)), [Span(1 << ADDRESS_BITS, 1 << 65)]
    )


def highest_room(free: Sequence[Span], size: int) -> Span:
    """For the hypervisor and the cells."""
    free = [span.narrowed(BLOCK) for span in free]
    for span in reversed(free):
        if span.size >= size:
            return Span(span.end - size, span.end)
    largest = byte_size(max([0, *(span.size for span in free)]))
    raise Failure(
        f"the hypervisor and the cells need {byte_size(size)} of RAM in one piece, and the board "
        f"can spare {largest}; give them less"
    )


def with_colors(size: int, timing: Timing) -> int:
    """The hypervisor_memory that has so much in its colours, behind the copy that is loaded."""
    if not timing.pattern:
        return size
    return BLOCK + Span(0, colors.spread(timing.pattern, size)).widened(BLOCK).end


def layered(layers: Iterable[Sequence[Part]], kept: Sequence[Span]) -> list[Region]:
    """Root's regions. Each layer has one set of flags, and gets what those before it leave."""
    regions: list[Region] = []
    for layer in layers:
        regions += _regions(layer, [*kept, *(region.span for region in regions)])
    return sorted(regions)


def _regions(parts: Sequence[Part], taken: Sequence[Span]) -> Iterator[Region]:
    """As few as will do, for parts that all have the same flags."""
    for span in without((span for span, _, _ in parts), taken):
        names = list(dict.fromkeys(name for part, _, name in sorted(parts) if part.overlaps(span)))
        if len(names) > MOST_NAMES:
            names[MOST_NAMES - 1 :] = [f"and {len(names) - MOST_NAMES + 1} more"]
        yield Region(span, span.start, parts[0][1], ", ".join(names))
