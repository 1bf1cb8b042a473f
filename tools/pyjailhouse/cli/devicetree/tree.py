# SPDX-License-Identifier: GPL-2.0-only
"""A device tree in memory."""

import struct
from collections.abc import Iterator, Mapping, Sequence

Value = bytes | str | int | Sequence[int]
"""Bytes as they are, a string, one cell, or several."""


class Node:
    def __init__(self, name: str, properties: Mapping[str, Value] | None = None) -> None:
        self.name = name
        self.parent: Node | None = None
        self.children: list[Node] = []
        self.properties: dict[str, bytes] = {}
        self.update(properties or {})

    def update(self, properties: Mapping[str, Value]) -> None:
        self.properties.update((name, _encode(value)) for name, value in properties.items())

    def add(self, child: "Node") -> "Node":
        child.parent = self
        self.children.append(child)
        return child

    def child(self, name: str) -> "Node | None":
        return next((child for child in self.children if child.name == name), None)

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def lineage(self) -> Iterator["Node"]:
        """This node, its parent, and so on."""
        node: Node | None = self
        while node:
            yield node
            node = node.parent

    @property
    def path(self) -> str:
        return "/".join(node.name for node in reversed([*self.lineage()])) or "/"

    def pick(self, *names: str) -> dict[str, Value]:
        return {name: self.properties[name] for name in names if name in self.properties}

    def cells(self, name: str) -> list[int]:
        data = self.properties.get(name, b"")
        return list(struct.unpack_from(f">{len(data) // 4}I", data))

    def cell(self, name: str, default: int = 0) -> int:
        return next(iter(self.cells(name)), default)

    def strings(self, name: str) -> list[str]:
        return self.properties.get(name, b"").decode(errors="surrogateescape").split("\0")[:-1]

    def is_compatible(self, *names: str) -> bool:
        return not set(names).isdisjoint(self.strings("compatible"))

    def is_type(self, name: str) -> bool:
        return self.strings("device_type") == [name]

    def is_enabled(self) -> bool:
        return self.strings("status") in ([], ["okay"], ["ok"])

    def is_available(self) -> bool:
        """Whether Linux would look for a driver."""
        return all(node.is_enabled() for node in self.lineage())

    @property
    def bus_cells(self) -> tuple[int, int]:
        """The cells in an address and in a size of its children."""
        return self.cell("#address-cells", 2), self.cell("#size-cells", 1)

    def rows(self, name: str, *widths: int) -> list[list[int]]:
        """A table of numbers, each column so many cells wide. Like Linux, ignore a partial row."""
        data, size = self.properties.get(name, b""), 4 * sum(widths)
        if not size:
            return []
        ends = [4 * sum(widths[: n + 1]) for n in range(len(widths))]
        columns = [slice(end - 4 * width, end) for width, end in zip(widths, ends, strict=True)]
        rows = [data[at : at + size] for at in range(0, len(data) - size + 1, size)]
        return [[int.from_bytes(row[column], "big") for column in columns] for row in rows]


class Tree:
    def __init__(self, root: Node) -> None:
        self.root = root
        self.reservations: list[tuple[int, int]] = []
        self.boot_cpu = 0


def wide(*numbers: int) -> bytes:
    """Numbers of two cells each."""
    return struct.pack(f">{len(numbers)}Q", *numbers)


def _encode(value: Value) -> bytes:
    if isinstance(value, bytes):
        return value
    if isinstance(value, str):
        return value.encode(errors="surrogateescape") + b"\0"
    cells = [value] if isinstance(value, int) else value
    return struct.pack(f">{len(cells)}I", *cells)
