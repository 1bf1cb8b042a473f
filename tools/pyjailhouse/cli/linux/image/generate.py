# SPDX-License-Identifier: GPL-2.0-only
"""A cell's device tree, from its descriptor and the board's tree. boot_tree.py adds the RAM."""

from ....descriptor import CellConfig
from ... import terminal
from ...devicetree.board import Board, Range, cpu_id
from ...devicetree.tree import Node, Tree, wide
from ..memory import PAGE
from . import pci
from .core import Core
from .devices import Devices, as_seen, io_region

UART_NAMES = ("serial", "uart", "pl011")


def generate(core: Core) -> Tree:
    config, board = core.config, core.board
    root = Node(
        "",
        {
            # With the board's own, Linux would start drivers for parts that the cell lacks.
            "compatible": "linux,dummy-virt",
            "model": f"Cellblock cell {config.name}",
            "#address-cells": 2,
            "#size-cells": 2,
            "interrupt-parent": core.controller,
        },
    )
    root.add(Node("hypervisor", {"compatible": "jailhouse,cell"}))
    for node in core.nodes():
        root.add(node)
    _add_devices(root, core)
    if watchdog := config.watchdog if config.watchdog and config.watchdog.address else None:
        root.add(core.watchdog_node(watchdog))
    if config.pci_devices:
        taken = [Range(region.virt_start, region.size) for region in config.memory_regions]
        taken += [*core.registers(), *([Range(config.uart.address, PAGE)] if config.uart else [])]
        if slots := config.virtio:
            taken.append(Range(slots.address, slots.address_of(slots.num_slots) - slots.address))
        taken += [Range(watchdog.address, 2 * PAGE)] if watchdog else []
        taken = [part for part in taken if part.size]
        root.add(pci.host_node(core, taken))
    if config.functions:
        # The real BARs do not move.
        (root.child("chosen") or root.add(Node("chosen"))).update({"linux,pci-probe-only": 1})

    tree = Tree(root)
    tree.boot_cpu = cpu_id(board.cpu(config.own_cpus[0])) & 0xFFFFFFFF
    return tree


def _add_devices(root: Node, core: Core) -> None:
    """Add what is passed through, and the emulated UART, and choose the console among them."""
    config, board = core.config, core.board
    stdout, _, line_settings = board.chosen("stdout-path").partition(":")
    named = _named_console(config, board)
    nodes = Devices(board, config, named).nodes
    uarts = [node for device, node in nodes.items() if device.name.startswith(UART_NAMES)]
    for device, node in nodes.items():
        root.add(_behind_its_bus(node, board.dma_windows(device)))
    if config.uart:
        emulated = [root.add(node) for node in core.uart_nodes(config.uart)]
        uarts.insert(0, emulated[0])
    if named in nodes and not (config.uart and _has_lost_clocks(named, nodes[named])):
        uarts = [nodes[named], *(uart for uart in uarts if uart is not nodes[named])]
    if not uarts:
        terminal.warn("Linux will have no console; give the cell a UART, or JAILHOUSE_UART()")
        return

    root.add(Node("aliases", {f"serial{n}": uart.path for n, uart in enumerate(uarts)}))
    is_boards = line_settings and any(
        node is uarts[0] and device is board.find(stdout) for device, node in nodes.items()
    )
    root.add(
        Node("chosen", {"stdout-path": f"serial0:{line_settings}" if is_boards else "serial0"})
    )


def _behind_its_bus(node: Node, windows: list[tuple[int, Range]] | None) -> Node:
    """Without the board's dma-ranges, its driver would aim DMA at the wrong memory."""
    if not windows or "reg" not in node.properties:
        return node
    bus = Node(f"bus-{node.name.partition('@')[2]}", {"compatible": "simple-bus", "ranges": b""})
    ranges = b"".join(wide(address, *target) for address, target in windows)
    bus.update({"#address-cells": 2, "#size-cells": 2, "dma-ranges": ranges})
    bus.add(node)
    return bus


def _has_lost_clocks(original: Node, node: Node) -> bool:
    return "clocks" in original.properties and "clocks" not in node.properties


def _named_console(config: CellConfig, board: Board) -> Node | None:
    """The board's device that the config's `console` points at."""
    for node in sorted(board.root.walk(), key=lambda node: not node.is_enabled()):
        if not config.console.address or node.is_compatible("simple-bus"):
            continue
        for first in board.registers(node)[:1]:
            if io_region(config, first) and as_seen(config, first) == config.console.address:
                return node
    return None
