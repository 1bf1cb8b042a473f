# SPDX-License-Identifier: GPL-2.0-only
"""`jailhouse cell show`."""

from .. import abi, colors
from ..descriptor import CellConfig, Colors, PciDevice, SystemConfig
from ..driver import CellKey, Driver, Holding
from . import faults, show_recovery, terminal
from .commands import ELF, JSON
from .grammar import Arguments
from .show_dma import Dma
from .wording import (
    bandwidth_text,
    budget_text,
    byte_size,
    colors_text,
    json_name,
    number_list,
    paint_state,
    span,
    state_name,
    table,
)

SPACES = {
    abi.SPACE_MEMORY: "memory",
    abi.SPACE_CPU: "cpu",
    abi.SPACE_IRQ: "irq",
    abi.SPACE_STREAM: "stream",
    abi.SPACE_PORT: "port",
    abi.SPACE_WAY: "way",
    abi.SPACE_CLASS: "class",
}
SPACE_TITLES = {
    abi.SPACE_MEMORY: "memory",
    abi.SPACE_CPU: "CPUs",
    abi.SPACE_IRQ: "interrupts",
    abi.SPACE_STREAM: "streams",
    abi.SPACE_PORT: "ports",
    abi.SPACE_WAY: "cache ways",
    abi.SPACE_CLASS: "class of service",
}
HOLDING_NOTES = {
    abi.HOLDING_SHARED: "shared",
    abi.HOLDING_LENT: "lent to root for loading",
    abi.HOLDING_COLORED: "the pages of its colours",
    abi.HOLDING_POOLED: "a pool, of which it has some pages",
    abi.HOLDING_SERVED: "root has access, for virtio",
    abi.HOLDING_SNAPSHOT: "the copy of its images, out of its reach",
    abi.HOLDING_PAIRED: "goes to its partner in a failover",
    abi.HOLDING_FUNCTION: "of a PCI device",
}


class Snapshot:
    """The answers of several queries, all about the same cell."""

    def __init__(self, driver: Driver, cell: CellKey, elf: str | None) -> None:
        self.info = driver.info(cell)
        while True:
            descriptor = driver.config(cell)
            self.holdings = driver.holdings(cell)
            elastic = driver.elastic(cell)
            before, self.info = self.info, driver.info(cell)
            if (before.id, before.instance) == (self.info.id, self.info.instance):
                break
        self.config = CellConfig(descriptor, root_cell=self.info.id == abi.ROOT_CELL)
        system = SystemConfig(driver.system_config())
        self.is_pc, self.is_riscv = system.arch == "x86", system.arch == "riscv"
        self.interrupts = sorted(
            {n for chip in self.config.irqchips for n in system.interrupts(chip)}
        )
        self.irq_mode = self.config.irq_mode
        if system.has_only_direct_irqs:
            is_trusted = self.is_riscv and self.config.flags & abi.CELL_TRUSTED_EOI
            self.irq_mode = "trusted" if is_trusted else "direct"
        self.sharing = None
        if self.config.virtio or self.config.pool or self.config.spares:
            from .show_sharing import Sharing

            self.sharing = Sharing(self.info, self.config, elastic)
        self.dma = Dma(driver, self.info, self.config)
        fault = self.info.last_fault
        self.fault = None if fault.cause == abi.FAULT_NONE else fault
        self.frames = faults.locate(self.info, self.config, elf)


def show(arguments: Arguments) -> None:
    with Driver() as driver:
        cell = Snapshot(driver, arguments.cell, arguments.options.get(ELF))
    if JSON in arguments.options:
        terminal.write_json(to_json(cell))
    else:
        terminal.write("".join(f"{line}\n" for line in to_lines(cell)))


def flag_names(flags: int, prefix: str) -> list[str]:
    """Name each bit as the constant in `abi` with this prefix does."""
    names = {value: name for name, value in abi.flags(prefix).items()}
    return [names.get(1 << bit, hex(1 << bit)) for bit in range(64) if flags >> bit & 1]


def to_json(cell: Snapshot) -> dict[str, object]:
    info, config = cell.info, cell.config
    return {
        "id": info.id,
        "name": json_name(info.name),
        "state": state_name(info.state),
        "cpus": info.cpus,
        "failed_cpus": info.failed_cpus,
        "flags": flag_names(config.flags, "CELL_"),
        "reset_address": config.cpu_reset_address,
        "regions": [
            {**vars(region), "flags": flag_names(region.flags, "MEM_")}
            for region in config.memory_regions
        ],
        "interrupts": cell.interrupts,
        "irq_mode": cell.irq_mode,
        "ports": [vars(ports) for ports in config.pio_regions],
        "msrs": [{"first": first, "last": last} for first, last in config.msrs],
        "cache_ways": _ways(config),
        "bandwidth": vars(config.bandwidth) if config.bandwidth else None,
        "colors": _colors_to_json(config.colors) if config.colors else None,
        "budget": vars(config.budget) if config.budget else None,
        "holdings": [
            {
                "space": SPACES.get(holding.space, "unknown"),
                "first": holding.first,
                "last": holding.last,
                "shared": bool(holding.flags & abi.HOLDING_SHARED),
                "lent": bool(holding.flags & abi.HOLDING_LENT),
                "colored": bool(holding.flags & abi.HOLDING_COLORED),
                "pooled": bool(holding.flags & abi.HOLDING_POOLED),
                "served": bool(holding.flags & abi.HOLDING_SERVED),
                "snapshot": bool(holding.flags & abi.HOLDING_SNAPSHOT),
                "paired": bool(holding.flags & abi.HOLDING_PAIRED),
            }
            for holding in cell.holdings
        ],
        "uart": vars(config.uart) if config.uart else None,
        "links": [
            {"bdf": device.bdf, "id": device.shmem_dev_id, "peers": device.shmem_peers}
            for device in config.ivshmem_devices
        ],
        **dict.fromkeys(("virtio", "memory", "spare_cpus")),
        **(cell.sharing.to_json() if cell.sharing else {}),
        **cell.dma.to_json(),
        **show_recovery.to_json(info, config),
        "log": {"written": info.log_written, "dropped": info.log_dropped},
        "num_faults": info.num_faults,
        "last_fault": faults.to_json(cell.fault, cell.frames) if cell.fault else None,
    }


def to_lines(cell: Snapshot) -> list[str]:
    info, config = cell.info, cell.config
    fault = faults.describe(cell.fault, cell.frames) if cell.fault else ""
    devices = cell.sharing.devices() if cell.sharing else []
    facts = {
        "Name": terminal.escape(terminal.decode(info.name)),
        "ID": str(info.id),
        "State": paint_state(state_name(info.state)),
        "CPUs": number_list(info.cpus),
        "Failed CPUs": number_list(info.failed_cpus),
        **(_pc_facts(cell) if cell.is_pc else _board_facts(cell)),
        "Flags": " ".join(flag_names(config.flags, "CELL_")),
        "Reset address": hex(config.cpu_reset_address),
        "Emulated UART": _uart(cell),
        "ivshmem": ", ".join(map(_link, config.ivshmem_devices)),
        **(cell.sharing.facts() if cell.sharing else {}),
        **cell.dma.facts(),
        **show_recovery.facts(info, config),
        "Log": f"{info.log_written} bytes written, {info.log_dropped} dropped unread",
        "Faults": str(info.num_faults),
        "Last fault": terminal.paint(terminal.escape(fault), terminal.RED) if fault else "",
    }
    return [
        *(f"{title + ':':15}{value or 'none'}" for title, value in facts.items()),
        *(_section("Virtio devices", devices) if devices else []),
        *_section("Regions in its config", _regions(config)),
        *_section("Holds now", table([_holding(item) for item in cell.holdings], "<<<")),
    ]


def _board_facts(cell: Snapshot) -> dict[str, str]:
    budget = cell.config.budget
    return {
        "Interrupts": number_list(cell.interrupts),
        "IRQ mode": cell.irq_mode,
        "Colours": _colors(cell),
        **({} if cell.is_riscv else {"Budget": budget_text(**vars(budget)) if budget else ""}),
    }


def _pc_facts(cell: Snapshot) -> dict[str, str]:
    config = cell.config
    ports = [(each.base, each.base + each.length - 1) for each in config.pio_regions if each.length]
    return {
        "IOAPIC pins": number_list(cell.interrupts),
        "Ports": ", ".join(_hex_range(*ends) for ends in ports),
        "Extra MSRs": ", ".join(_hex_range(*ends) for ends in config.msrs),
        "Cache ways": number_list(_ways(config)),
        "Bandwidth": bandwidth_text(**vars(config.bandwidth)) if config.bandwidth else "unlimited",
    }


def _ways(config: CellConfig) -> list[int]:
    """A mask has no more than 64."""
    return [n for n in range(64) if any(0 <= n - r.start < r.size for r in config.cache_regions)]


def _hex_range(first: int, last: int) -> str:
    return f"{first:#x}-{last:#x}" if last > first else hex(first)


def _colors_to_json(own: Colors) -> dict[str, object]:
    return {"numbers": colors.numbers(own.mask), "count": own.count}


def _colors(cell: Snapshot) -> str:
    if not (own := cell.config.colors):
        return ""
    text = colors_text(own.mask, own.count)
    return f"none; the hypervisor has {text}" if cell.info.id == abi.ROOT_CELL else text


def _uart(cell: Snapshot) -> str:
    if not (uart := cell.config.uart):
        return ""
    if cell.is_pc:
        return f"16550 at port {uart.address:#x}, pin {uart.irq or 'none'}"
    kind = "16550" if cell.is_riscv else "PL011"
    return f"{kind} at {uart.address:#x}, interrupt {uart.irq or 'none'}"


def _link(device: PciDevice) -> str:
    bus, slot, function = device.bdf >> 8, device.bdf >> 3 & 31, device.bdf & 7
    return f"{bus:02x}:{slot:02x}.{function} as peer {device.shmem_dev_id} of {device.shmem_peers}"


def _section(title: str, lines: list[str]) -> list[str]:
    return ["", terminal.paint(f"{title}:", terminal.BOLD), *(f"  {line}" for line in lines)]


def _regions(config: CellConfig) -> list[str]:
    rows = [("#", "Cell address", "Physical address", "Size", "Flags")]
    for index, region in enumerate(config.memory_regions):
        virtual = span(region.virt_start, region.size)
        extent = config.phys_end(region) - region.phys_start
        physical = "-" if region.is_comm_region() else span(region.phys_start, extent)
        flags = " ".join(flag_names(region.flags, "MEM_"))
        rows.append((str(index), virtual, physical, byte_size(region.size), flags))
    return table(rows, "><<><")


def _holding(holding: Holding) -> tuple[str, str, str]:
    first, last = holding.first, holding.last
    if holding.space == abi.SPACE_MEMORY:
        extent = f"{first:#x}-{last:#x}"
    elif holding.space in (abi.SPACE_STREAM, abi.SPACE_PORT):
        extent = _hex_range(first, last)
    else:
        extent = f"{first}-{last}" if last > first else str(first)
    notes = ", ".join(note for bit, note in HOLDING_NOTES.items() if holding.flags & bit)
    return SPACE_TITLES.get(holding.space, f"space {holding.space}"), extent, notes
