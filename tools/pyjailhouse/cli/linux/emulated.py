# SPDX-License-Identifier: GPL-2.0-only
"""Nodes for the devices that the hypervisor emulates."""

from ...descriptor import CellConfig, EmulatedUart, SystemConfig, Watchdog
from .. import terminal
from ..devicetree.board import FIRST_SPI, SPI, Range
from ..devicetree.tree import Node, wide
from ..failure import Failure
from .layout import PAGE, round_up

EDGE, LEVEL = 1, 4
UART_CLOCK = 24_000_000
"""The emulation has no baud rate, but the driver wants a clock."""

BUS_SIZE = WINDOW_SIZE = 1 << 20
SECOND = 1000
PINS = 4
MEMORY_32 = 0x02000000
ANY_DOMAIN = 0xFFFF


def uart_nodes(uart: EmulatedUart, clock: int) -> tuple[Node, Node]:
    """The UART, and its clock with that phandle."""
    node = Node(
        f"serial@{uart.address:x}",
        {
            "compatible": "arm,pl011\0arm,primecell",
            "reg": wide(uart.address, PAGE),
            "clocks": [clock, clock],
            "clock-names": "uartclk\0apb_pclk",
        },
    )
    if uart.irq >= FIRST_SPI:
        node.update({"interrupts": [SPI, uart.irq - FIRST_SPI, LEVEL]})
    else:
        terminal.warn("the UART has no interrupt, so only the kernel can print; give it an SPI")
    source = Node("uart-clock", {"compatible": "fixed-clock", "phandle": clock})
    source.update({"#clock-cells": 0, "clock-frequency": UART_CLOCK})
    return node, source


def watchdog_node(watchdog: Watchdog) -> Node:
    """Linux's driver counts whole seconds, and feeds it twice in each timeout."""
    at = watchdog.address
    node = Node(f"watchdog@{at:x}", {"compatible": "arm,sbsa-gwdt"})
    node.update({"reg": wide(at, PAGE, at + PAGE, PAGE)})
    if 0 < watchdog.timeout_ms < SECOND:
        raise Failure(
            f"Linux cannot feed a watchdog every {watchdog.timeout_ms} ms; give it 1s or more"
        )
    if watchdog.timeout_ms:
        node.update({"timeout-sec": watchdog.timeout_ms // SECOND})
    return node


def pci_node(config: CellConfig, system: SystemConfig, gic: int, taken: list[Range]) -> Node:
    """The host bridge of the cell's ivshmem devices. Its window stays clear of `taken`."""
    base = system.pci_mmconfig_base
    if not base:
        raise Failure(
            "the cell has ivshmem devices, and the system config has no PCI bus for them; "
            "set pci_mmconfig_base and pci_is_virtual there"
        )
    last_bus = max(device.bdf >> 8 for device in config.ivshmem_devices)
    ecam = Range(base, (system.pci_mmconfig_end_bus + 1) * BUS_SIZE)
    bars = [-mask % (1 << 32) for device in config.ivshmem_devices for mask in device.bar_mask]
    size = round_up(max(2 * sum(bars), 1), WINDOW_SIZE)
    window = _free_window(ecam, size, [*taken, ecam])
    _warn_about_interrupts(config)
    routes = [
        (0, 0, 0, pin + 1, gic, SPI, config.vpci_irq_base + pin, EDGE)
        for pin in range(PINS)
        if _has_pin(config, pin)
    ]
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
            "ranges": [MEMORY_32, 0, window, 0, window, 0, size],
            "interrupt-map-mask": [0, 0, 0, 7],
            "interrupt-map": [cell for route in routes for cell in route],
            "dma-coherent": b"",
        },
    )
    if system.pci_domain != ANY_DOMAIN:
        node.update({"linux,pci-domain": system.pci_domain})
    return node


def _has_pin(config: CellConfig, pin: int) -> bool:
    return any(FIRST_SPI + config.vpci_irq_base + pin in chip.pins() for chip in config.irqchips)


def _warn_about_interrupts(config: CellConfig) -> None:
    for device in config.ivshmem_devices:
        pin, name = (device.bdf >> 3) % PINS, f"ivshmem device {device.bdf:#x}"
        if device.num_msix_vectors:
            terminal.warn(f"{name} uses MSI-X, which Linux lacks in a cell; set its vectors to 0")
        elif not _has_pin(config, pin):
            irq = FIRST_SPI + config.vpci_irq_base + pin
            terminal.warn(f"{name} needs interrupt {irq}; add that to .irqchips")


def _free_window(ecam: Range, size: int, taken: list[Range]) -> int:
    """BARs are emulated, so any unused 32-bit addresses do. Those after `ecam` come first."""
    starts = {round_up(start + length, WINDOW_SIZE) for start, length in taken}
    for start in sorted(starts, key=lambda start: (start < ecam.start, start)):
        clear = all(start + size <= other or other + length <= start for other, length in taken)
        if clear and start + size <= 1 << 32:
            return start
    raise Failure(f"the cell has no {size} free bytes below 4 GiB for PCI; move one of its regions")
