# SPDX-License-Identifier: GPL-2.0-only
"""The address ranges and ports that Linux lists."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .inputs import lines

ENTRY = re.compile("( *)([0-9a-f]+)-([0-9a-f]+) : (.*)")


class MemRegion(NamedTuple):
    start: int
    stop: int
    """The last address."""
    name: str


class PortRegion(NamedTuple):
    start: int
    stop: int
    name: str


def _entries(path: str) -> Iterator[tuple[int, int, str]]:
    """The outermost, but in place of a bus what is on it."""
    depth = None
    for line in lines(path):
        if not (match := ENTRY.fullmatch(line)):
            raise RuntimeError(f"{path} has the line {line!r}, which is no range")
        if depth is not None and len(match[1]) > depth:
            continue
        if not int(match[3], 16):
            raise RuntimeError(f"{path} shows no addresses; read it as root")
        depth = None if match[4].startswith("PCI Bus") else len(match[1])
        if depth is not None:
            yield int(match[2], 16), int(match[3], 16), match[4]


def parse_iomem() -> list[MemRegion]:
    return [MemRegion(*entry) for entry in _entries("/proc/iomem")]


def parse_ioports() -> list[PortRegion]:
    return [PortRegion(*entry) for entry in _entries("/proc/ioports")]
