# SPDX-License-Identifier: GPL-2.0-only
"""How root's Linux has to boot, to go with generated configs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ....check.spans import Span, without
from ...devicetree import dma
from ...devicetree.survey import survey
from ...devicetree.tree import Node
from ..system import LEFT_FOR_LINUX, highest_room
from . import ram

if TYPE_CHECKING:
    from .machine import BoardMachine

MOST_WASTED = 64 << 20
"""By mem=, which takes all that lies above a reservation too."""


def propose(machine: BoardMachine, size: int) -> Span:
    """RAM to set aside. At the top, mem= can do it."""
    banks = ram.installed(machine)
    taken = [*ram.off_limits(machine), Span(banks[0].start, banks[0].start + LEFT_FOR_LINUX)]
    taken += [span for span, name in machine.linux.resources() if name.startswith("Kernel")]
    return highest_room(without(banks, taken), size)


def instructions(machine: BoardMachine, reserve: Span | None, devices: Sequence[Node]) -> str:
    """`devices` are those of the cells."""
    paths = {part.path for node in devices for part in node.walk()}
    theirs = [device for device in survey(machine.board).devices if device.path in paths]
    parameters = [
        *machine.needed_parameters(),
        *machine.free_iommu * (machine.drives_iommus() and bool(dma.iommus(machine.board))),
        *["clk_ignore_unused"] * any(device.has_gated_clock for device in theirs),
        *["pd_ignore_unused"] * any(device.has_power_domain for device in theirs),
    ]
    limits = [word for word in machine.parameters if word.startswith("mem=")]
    parameters += [] if reserve else limits[-1:]
    text = f"Boot Linux with:\n\n  {' '.join(parameters)}\n" if parameters else ""
    if reserve:
        text += f"\nSet aside the RAM at {reserve} {_ways(machine, reserve, bool(parameters))}"
    if enabled := [node.path for node in dict.fromkeys(devices) if node.is_available()]:
        text += "\nKeep Linux's drivers off the cells' devices, with this in its tree:\n\n"
        text += "".join(f'  &{{{_path(path)}}} {{ status = "disabled"; }};\n' for path in enabled)
    return text.lstrip() or "Linux needs no parameters for these configs.\n"


def _ways(machine: BoardMachine, reserve: Span, has_parameters: bool) -> str:
    banks, root = ram.installed(machine), machine.board.root
    address_cells, size_cells = (root.child("reserved-memory") or root).bus_cells
    node = f"""in Linux's tree:

  / {{
      reserved-memory {{
          #address-cells = <{address_cells}>;
          #size-cells = <{size_cells}>;
          ranges;

          jailhouse@{reserve.start:x} {{
              reg = <{_cells(reserve.start, address_cells)} {_cells(reserve.size, size_cells)}>;
              no-map;
          }};
      }};
  }};
"""
    below = sum(span.size for span in without(banks, [Span(reserve.start, 1 << 64)]))
    if sum(bank.size for bank in banks) - below > reserve.size + MOST_WASTED:
        return f"with this {node}"
    limit = f"{below >> 20}M" if below % (1 << 20) == 0 else f"{below >> 10}K"
    parameter = "one more parameter" if has_parameters else "this parameter of Linux's"
    return f"with {parameter},\n\n  mem={limit}\n\nor else with this {node}"


def _cells(value: int, count: int) -> str:
    words = reversed(range(min(count, 4)))
    return " ".join(hex(value >> 32 * n & 0xFFFFFFFF) for n in words)


def _path(path: str) -> str:
    """A tree's source has no way to spell other characters."""
    return "".join(c if c.isascii() and (c.isalnum() or c in ",._+@/-") else "_" for c in path)
