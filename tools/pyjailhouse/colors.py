# SPDX-License-Identifier: GPL-2.0-only
"""Cache colours, as <jailhouse/colors.h> has them.

A pattern is a set of colours as 64 bits: page n is in it if bit n % 64 is set.
"""

from .abi import COLOR_SHIFT, MAX_COLORS

ALL = (1 << MAX_COLORS) - 1
PERIOD = MAX_COLORS << COLOR_SHIFT
"""After so many bytes, any pattern repeats."""


def is_count(count: int) -> bool:
    return count.bit_count() == 1 and count <= MAX_COLORS


def pattern_of(mask: int, count: int) -> int:
    """0 if the firmware would refuse them."""
    if not is_count(count) or mask >> count:
        return 0
    return sum(mask << shift for shift in range(0, MAX_COLORS, count))


def numbers(mask: int, count: int = MAX_COLORS) -> list[int]:
    """The colours of a mask or a pattern, out of that many."""
    return [color for color in range(min(count, MAX_COLORS)) if mask >> color & 1]


def address(pattern: int, start: int, offset: int) -> int:
    """Where a byte is, of memory that consists of the pattern's pages from `start` on."""
    period, first = divmod(start >> COLOR_SHIFT, MAX_COLORS)
    page, within = divmod(offset, 1 << COLOR_SHIFT)
    own = numbers(pattern)
    more, index = divmod(len(numbers(pattern, first)) + page, len(own))
    return (period + more) * PERIOD + (own[index] << COLOR_SHIFT) + within


def spread(pattern: int, size: int) -> int:
    """The whole periods that hold so many bytes of the pattern's pages."""
    return -(-size // (pattern.bit_count() << COLOR_SHIFT)) * PERIOD


def capacity(pattern: int, size: int) -> int:
    """The reverse."""
    return max(size, 0) // PERIOD * (pattern.bit_count() << COLOR_SHIFT)
