# SPDX-License-Identifier: GPL-2.0-only
"""Where a board has RAM, and which of it is there for the hypervisor and cells."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ....check.spans import Span, without
from ... import quantities, terminal
from ...devicetree.tree import Node
from ...failure import Failure
from ..system import pages

if TYPE_CHECKING:
    from .machine import BoardMachine

PAGE = 0x1000
OURS = ("jailhouse", "cellblock", "inmate")
"""A no-map reservation is ours if its name has one of these. Any other may be the firmware's."""


def installed(machine: BoardMachine) -> list[Span]:
    board = machine.board
    nodes = [node for node in board.root.children if node.is_type("memory") and node.is_enabled()]
    stated = machine.memory_map or [span for node in nodes for span in board.spans(node)]
    if not (found := pages([*stated, *machine.linux.ram()])):
        raise Failure(
            f"{machine.label}: the tree has no memory node with a size, since the boot loader "
            "fills that in; pass --memory-map, such as 0x80000000+2G, or use the running board"
        )
    return found


def _reserved_nodes(machine: BoardMachine) -> list[Node]:
    parent = machine.board.root.child("reserved-memory") or Node("")
    return [node for node in parent.children if node.is_enabled()]


def _is_ours(node: Node) -> bool:
    return "no-map" in node.properties and any(word in node.name.lower() for word in OURS)


def reservations(machine: BoardMachine) -> list[tuple[Span, str]]:
    """Those of the tree, each with its name. They may lie outside the memory nodes."""
    board = machine.board
    found = [(span, node.path) for node in _reserved_nodes(machine) for span in board.spans(node)]
    return [*found, *((Span(at, at + size), "/memreserve/") for at, size in board.reservations)]


def off_limits(machine: BoardMachine) -> list[Span]:
    """RAM that has another use, even if Linux does not allocate from it."""
    ours = {node.path for node in _reserved_nodes(machine) if _is_ours(node)}
    spans = [span for span, name in reservations(machine) if name not in ours]
    claimed = [span for span, _ in machine.linux.resources()]
    spans += without(machine.linux.early_reservations(), [*claimed, *_our_nodes(machine)])
    return [span.widened(PAGE) for span in spans]


def _our_nodes(machine: BoardMachine) -> list[Span]:
    return [s for n in _reserved_nodes(machine) if _is_ours(n) for s in machine.board.spans(n)]


def set_aside(machine: BoardMachine) -> list[Span]:
    """The RAM that Linux leaves alone for us: above mem=, or in a reservation that is ours."""
    found = _our_nodes(machine)
    if limits := [word[4:] for word in machine.parameters if word.startswith("mem=")]:
        known = [span for span, _ in machine.linux.resources(outermost=True)]
        # While the hypervisor runs, its memory is listed there. Callers leave that out anyway.
        found += without(installed(machine), [*known, *_below(machine, limits[-1])])
    return pages(without(found, [*off_limits(machine), *machine.linux.ram()]))


def warn_if_unsure(machine: BoardMachine, free: list[Span]) -> None:
    """Boot loaders like to put the tree at the top of RAM, and Linux goes on reading it there."""
    linux = machine.linux
    if linux.ram() and not linux.early_reservations() and without(free, _our_nodes(machine)):
        terminal.warn(
            "Linux's device tree may lie in the RAM above mem=, where it would be overwritten; "
            "mount debugfs, which tells, or set RAM aside with a reserved-memory node"
        )


def _below(machine: BoardMachine, limit: str) -> list[Span]:
    """mem= counts bytes of RAM from the lowest on. What Linux lacks of those is another's."""
    left, found = quantities.size(f"{machine.label}: mem=", limit.partition("@")[0]), []
    for bank in installed(machine):
        found.append(Span(bank.start, bank.start + min(bank.size, left)))
        left -= found[-1].size
    return found
