# SPDX-License-Identifier: GPL-2.0-only
"""Sets of numbers in words, for the checker and the command alike."""

from collections.abc import Iterable


def number_list(numbers: Iterable[int]) -> str:
    """The kernel's list format: 0-2,5."""
    runs: list[list[int]] = []
    for number in sorted(set(numbers)):
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return ",".join(f"{first}-{last}" if last > first else str(first) for first, last in runs)


def pci_name(domain: int, bdf: int) -> str:
    return f"{domain:04x}:{bdf >> 8:02x}:{bdf >> 3 & 31:02x}.{bdf & 7}"
