# SPDX-License-Identifier: GPL-2.0-only
"""The host bridge of a cell's ivshmem and physical PCI devices."""

from collections.abc import Iterator

from .... import abi
from ....check.spans import Span, merged
from ....descriptor import FIRST_SPI, CellConfig
from ... import terminal
from ...devicetree import dma
from ...devicetree.board import EDGE, LEVEL, Board, Range
from ...devicetree.tree import Node, wide
from ...failure import Failure
from ..memory import round_up
from .core import Core
from .devices import coherence

BUS_SIZE = WINDOW_SIZE = 1 << 20
PINS = 4
MEMORY_32, MEMORY_64 = 0x02000000, 0x03000000
ANY_DOMAIN = 0xFFFF
BDF_MASK = 0xFFFF00


def _bars(config: CellConfig, board: Board) -> list[Span]:
    """As the cell sees them, which is also their address on the bus."""
    windows = [window for node in board.root.walk() for window, _ in board.pci_windows(node)]
    spans = [
        Span(region.virt_start, region.virt_start + region.size)
        for region in config.memory_regions
        if region.size and region.flags & abi.MEM_IO
        if any(window.start <= region.phys_start < window.end for window in windows)
    ]
    spans += [Span(d.msix_address, d.msix_address + d.msix_region_size) for d in config.functions]
    return merged(span for span in spans if span.start and span.size)


def _routes(core: Core) -> Iterator[tuple[int, ...]]:
    """With physical devices, each row is for one bdf."""
    config, board = core.config, core.board
    links = {device.bdf: (device.bdf >> 3) % PINS for device in config.ivshmem_devices}
    for bdf, pin in links.items() if config.functions else ((0, pin) for pin in range(PINS)):
        if _has_irq(config, irq := _link_irq(config, pin)):
            yield bdf << 8, 0, 0, pin + 1, core.controller, *board.specifier(irq, EDGE)
    for device in config.functions:
        irq = config.place_of(device).irq
        is_wired = irq >= board.irq_range.start
        if not is_wired and not core.msi_parent():
            terminal.warn(
                f"PCI device {device.bdf:#x} has no interrupt; {core.advice_on_messages} a "
                "JAILHOUSE_FUNCTION() with its irq"
            )
        for pin in range(PINS) if is_wired else ():
            yield device.bdf << 8, 0, 0, pin + 1, core.controller, *board.specifier(irq, LEVEL)


def host_node(core: Core, taken: list[Range]) -> Node:
    """The window for the BARs of ivshmem devices stays clear of `taken`."""
    config, board, system = core.config, core.board, core.system
    assert system
    base = system.pci_mmconfig_base
    if not base:
        raise Failure(
            "the cell has PCI devices, and the system config has no PCI bus for them; "
            "set pci_mmconfig_base and pci_is_virtual there"
        )
    last_bus = max(device.bdf >> 8 for device in config.pci_devices)
    ecam = Range(base, (system.pci_mmconfig_end_bus + 1) * BUS_SIZE)
    bars = [-mask % (1 << 32) for device in config.ivshmem_devices for mask in device.bar_mask]
    size = round_up(max(2 * sum(bars), 1), WINDOW_SIZE)
    window = _free_window(ecam, size, [*taken, ecam])
    _warn_about_interrupts(core)
    ranges = [Span(window, window + size), *(_bars(config, board) if config.functions else [])]
    node = Node(
        f"pci@{base:x}",
        {
            "compatible": "pci-host-ecam-generic",
            "device_type": "pci",
            "reg": wide(base, (last_bus + 1) * BUS_SIZE),
            "bus-range": [0, last_bus],
            "#address-cells": 3,
            "#size-cells": 2,
            "#interrupt-cells": 1,
            "ranges": b"".join(map(_range, ranges)),
            "interrupt-map-mask": [BDF_MASK if config.functions else 0, 0, 0, 7],
            "interrupt-map": [cell for route in _routes(core) for cell in route],
        },
    )
    hosts = board.compatible_with(dma.ECAM_HOST)
    node.update(coherence(board, not config.functions or all(map(board.is_coherent, hosts))))
    if parent := core.msi_parent():
        node.update({"msi-parent": parent})
    if system.pci_domain != ANY_DOMAIN:
        node.update({"linux,pci-domain": system.pci_domain})
    return node


def _range(span: Span) -> bytes:
    kind = MEMORY_32 if span.end <= 1 << 32 else MEMORY_64
    return kind.to_bytes(4, "big") + wide(span.start, span.start, span.size)


def _link_irq(config: CellConfig, pin: int) -> int:
    return (FIRST_SPI if config.arch == "arm64" else 0) + config.vpci_irq_base + pin


def _has_irq(config: CellConfig, irq: int) -> bool:
    return irq > 0 and any(irq in chip.pins() for chip in config.irqchips)


def _warn_about_interrupts(core: Core) -> None:
    for device in core.config.ivshmem_devices:
        irq = _link_irq(core.config, (device.bdf >> 3) % PINS)
        name = f"ivshmem device {device.bdf:#x}"
        if not device.num_msix_vectors and not _has_irq(core.config, irq):
            terminal.warn(f"{name} needs interrupt {irq}; add that to .irqchips")
        elif device.num_msix_vectors and not (core.links_have_messages and core.msi_parent()):
            terminal.warn(f"{name} uses MSI-X, which Linux lacks in a cell; set its vectors to 0")


def _free_window(ecam: Range, size: int, taken: list[Range]) -> int:
    """BARs are emulated, so any unused 32-bit addresses do. Those after `ecam` come first."""
    starts = {round_up(start + length, WINDOW_SIZE) for start, length in taken}
    for start in sorted(starts, key=lambda start: (start < ecam.start, start)):
        clear = all(start + size <= other or other + length <= start for other, length in taken)
        if clear and start + size <= 1 << 32:
            return start
    raise Failure(f"the cell has no {size} free bytes below 4 GiB for PCI; move one of its regions")
