# SPDX-License-Identifier: GPL-2.0-only
"""What a board's tree says of the caches that its CPUs share. Many trees say nothing."""

from ... import abi
from .board import Board
from .tree import Node

MOST_LEVELS = 7


def last_level(board: Board, cpu: Node) -> Node | None:
    node, last = cpu, None
    for _ in range(MOST_LEVELS):
        if not (following := board.by_phandle.get(node.cell("next-level-cache"))):
            break
        node = last = following
    return last


def num_colors(board: Board) -> int:
    """By the CPU that has the fewest, as the driver counts; 0 if the tree does not tell."""
    return min((_colors(last_level(board, cpu)) for cpu in board.cpus()), default=0)


def _colors(cache: Node | None) -> int:
    if not cache:
        return 0
    line = cache.cell("cache-line-size") or cache.cell("cache-block-size")
    if not (way := cache.cell("cache-sets") * line):
        return 0
    is_hashed = way.bit_count() > 1
    return 1 if is_hashed else min(max(way >> abi.COLOR_SHIFT, 1), abi.MAX_COLORS)
