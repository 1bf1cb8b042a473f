# SPDX-License-Identifier: GPL-2.0-only
"""The configs against a description of the board."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from .. import abi
from ..descriptor import LAST_SPI
from . import ports
from .findings import Subject
from .form import ARCHITECTURES
from .spans import Span, Spans, merged, without

FRAME_REFUSALS = {
    "gicd_base": "GIC_DISTRIBUTOR",
    "gicr_base": "GIC_REDISTRIBUTOR",
    "gicc_base": "GIC_CPU_INTERFACE",
    "gich_base": "GIC_VIRTUAL_CONTROL",
    "gicv_base": "GIC_VIRTUAL_INTERFACE",
}


class Device(NamedTuple):
    path: str
    enabled: bool
    """For root's Linux."""
    registers: list[Span]
    irqs: list[int]
    has_gated_clock: bool
    has_power_domain: bool
    does_dma: bool = False
    streams: Sequence[int] = ()
    """At an SMMUv3, or a RISC-V IOMMU."""


class Gic(NamedTuple):
    version: int
    frames: dict[str, Span]
    """Its parts, by their names in platform_info.arm, such as gicd_base."""
    maintenance_irq: int | None
    is_guessed: bool = False
    """The tree leaves out the frames for virtualization."""


class HartIrqchip(NamedTuple):
    """RISC-V's controller for S-mode: a PLIC, or an APLIC and its IMSIC."""

    registers: Span
    imsic: Span
    """From the first file to the last. Span(0, 0) beside a PLIC."""
    last_source: int


OPENSBI = 'the OpenSBI of cellblock-opensbi or "make opensbi ARCH=riscv"'


class Hardware(NamedTuple):
    num_cpus: int
    gic: Gic | None
    parameters: list[str]
    """Of root's kernel."""
    devices: list[Device]
    linux_ram: Sequence[Span] = ()
    """Only the running board knows it."""
    num_colors: int = 0
    """Of the last cache, if that is known."""
    last_spi: int = LAST_SPI
    """The GIC has at least those up to this one."""
    pmu_has_spis: bool = False
    absent_events: Collection[int] = ()
    """Those that the PMU is known not to count."""
    guarded_ports: Sequence[Span] = ()
    """By a PC's FADT."""
    irqchip: HartIrqchip | None = None
    """In place of the GIC."""
    riscv_iommus: Collection[int] = ()
    """Their addresses."""
    lacks_monitor: bool = False
    """Only the running board knows it."""

    @property
    def arch(self) -> str:
        return "arm64" if self.gic else "riscv" if self.irqchip else "x86"


def platform(hardware: Hardware, cells: Sequence[Subject]) -> None:
    """The system config has the board's CPUs and interrupt controller."""
    root = cells[0]
    absent = [cpu for cpu in root.config.cpus if cpu >= hardware.num_cpus]
    if absent:
        root.refuse("ROOT_CPU_OFFLINE", absent[0])
    elif (count := len(root.config.cpus)) < hardware.num_cpus:
        problem = f"root lists {count} of the board's {hardware.num_cpus} CPUs"
        root.warn("CPUS", 0, problem, "list all that will be online")
    if root.host != hardware.arch:
        root.refuse("ARCHITECTURE", ARCHITECTURES[root.host], ARCHITECTURES[hardware.arch])
    elif hardware.gic:
        _gic(root, hardware.gic)
    elif hardware.irqchip:
        _riscv_platform(root, hardware.irqchip, hardware.riscv_iommus)
        if hardware.lacks_monitor and root.system.riscv_pmp_entries:
            fix = f"boot with {OPENSBI}"
            root.warn("NO_MONITOR", 0, "pmp_entries needs the monitor, which this board lacks", fix)


def _riscv_platform(root: Subject, chip: HartIrqchip, iommus: Collection[int]) -> None:
    system = root.system
    for name, stated, found in (
        ("IRQCHIP_PLACE", (system.riscv_irqchip_base, system.riscv_irqchip_size), chip.registers),
        ("IMSIC_PLACE", (system.riscv_imsic_base, system.riscv_imsic_size), chip.imsic),
    ):
        if stated != (found.start, found.size):
            root.refuse(name, *stated, found.start, found.size)
    for item, unit in enumerate(system.iommus):
        if unit in system.smmus and unit.base not in iommus:
            root.refuse("RISCV_IOMMU_ABSENT", unit.base, item=item)


def _gic(root: Subject, gic: Gic) -> None:
    system = root.system
    if system.arm_gic_version != gic.version:
        root.refuse("GIC_VERSION", system.arm_gic_version)
        return
    for name, frame in gic.frames.items():
        # The registers of a GICv2 repeat, in frames that have room for that.
        stated = getattr(system, f"arm_{name}")
        if not frame.start <= stated < (frame.end if gic.version == 2 else frame.start + 1):
            root.refuse(FRAME_REFUSALS[name], stated)
    if gic.maintenance_irq not in (None, stated := system.arm_maintenance_irq):
        problem = f"maintenance_irq is {stated}, and the board's is {gic.maintenance_irq}"
        root.warn("MAINTENANCE", 0, problem, "use the board's")


def linux_ram(hardware: Hardware, cells: Sequence[Subject]) -> None:
    """Root lists the RAM that Linux uses, and nobody else has any of it."""
    root, used = cells[0], Spans(hardware.linux_ram)
    if found := used.find(own := root.hypervisor):
        root.refuse("HYPERVISOR_NOT_RESERVED", own.start, own.end - 1, found.start, found.end - 1)
    rights = abi.MEM_READ | abi.MEM_WRITE
    listed = [
        span
        for item, span in root.physical.items()
        if root.regions[item].flags & (rights | abi.MEM_IO) == rights
    ]
    for span in without(hardware.linux_ram, [*listed, own]):
        root.refuse("ROOT_RAM_UNLISTED", span.start, span.end - 1)
    for span in filter(used.find, listed if root.is_riscv else ()):
        if not root.regions[span.item].flags & abi.MEM_EXECUTE:
            problem = f"mem_regions[{span.item}] {span} is Linux's RAM, and it cannot execute there"
            root.warn("NO_EXECUTE", span.item, problem, "add JAILHOUSE_MEM_EXECUTE")
    for cell in cells[1:]:
        for item, span in cell.physical.items():
            if found := used.find(span):
                ends = (span.start, span.end - 1, found.start, found.end - 1)
                cell.refuse("MEM_LINUX", *ends, item=item, other=root)


def roots_devices(hardware: Hardware, cells: Sequence[Subject]) -> None:
    """Root lists the registers and interrupts of every device that Linux may drive."""
    root = cells[0]
    bus = [] if root.system.pci_is_virtual else [root.ecam]
    listed = Spans(merged([*root.physical.values(), *bus, *root.iommus]))
    fix = "or disable the device in root's tree"
    for device in hardware.devices:
        if not device.enabled:
            continue
        for span in device.registers:
            if not ((found := listed.find(span)) and found.holds(span)):
                problem = f"root has no region for {span} of {device.path}"
                root.warn("UNLISTED", 0, problem, f"add one, {fix}")
        if missing := [str(irq) for irq in device.irqs if irq not in root.irqs]:
            problem = f"root lacks interrupt {', '.join(missing)} of {device.path}"
            root.warn("UNLISTED_IRQ", 0, problem, f"add it to irqchips, {fix}")


def cells_devices(hardware: Hardware, cells: Sequence[Subject]) -> None:
    """Linux neither drives a cell's device nor switches it off."""
    for cell in cells[1:]:
        for device in hardware.devices:
            taken = next(filter(None, map(cell.owned.find, device.registers)), None)
            if not taken:
                continue
            what = f"mem_regions[{taken.item}] has {device.path}"
            if device.enabled:
                fix = "disable it in root's tree, or unbind the driver before cell create"
                cell.warn("STILL_ENABLED", taken.item, f"{what}, which Linux may drive", fix)
            for needs, supply, parameter in (
                (device.has_gated_clock, "clock", "clk_ignore_unused"),
                (device.has_power_domain, "power domain", "pd_ignore_unused"),
            ):
                if needs and parameter not in hardware.parameters:
                    problem = f"{what}, whose {supply} Linux may switch off"
                    cell.warn("SWITCHED_OFF", taken.item, problem, f"boot root with {parameter}")


def cache_and_pmu(hardware: Hardware, cells: Sequence[Subject]) -> None:
    """The cache has that many colours, and the PMU can enforce the budgets."""
    for cell in cells:
        colors, budget = cell.config.colors, cell.config.budget
        if colors and colors.pattern and 0 < hardware.num_colors < colors.count:
            item = [record.type for record in cell.config.records].index(abi.RECORD_COLORS)
            cell.refuse("COLORS_COUNT", colors.count, hardware.num_colors, item=item)
        if budget and hardware.pmu_has_spis:
            cell.refuse("BUDGET_PMU")
        elif budget and budget.event in hardware.absent_events:
            cell.refuse("BUDGET_EVENT", budget.event)


def _uart_and_link_irqs(cell: Subject) -> list[int]:
    links = [device for device in cell.links.values() if not device.num_msix_vectors]
    irqs = [cell.intx_irqs[device.bdf // 8 % 4] for device in links if cell.intx_irqs]
    return [*irqs, cell.config.uart.irq] if cell.config.uart else irqs


def raised_sources(hardware: Hardware, cells: Sequence[Subject]) -> None:
    """On RISC-V, all that the hypervisor raises are sources that the controller has."""
    if not hardware.irqchip:
        return
    last = hardware.irqchip.last_source
    for cell in cells:
        partner, slots, irqs = cell.config.partner, cell.config.virtio, _uart_and_link_irqs(cell)
        if partner and partner.irq > last:
            cell.refuse("PARTNER_IRQ", partner.irq)
        if slots and slots.num_irqs and (irq := slots.first_irq + slots.num_irqs - 1) > last:
            cell.refuse("VIRTIO_IRQ", irq)
        if (irq := max([*irqs, slots.root_irq if slots else 0])) > last:
            problem = f"its emulated devices raise source {irq}, and the board's last is {last}"
            cell.warn("NO_SOURCE", 0, problem, "use one of those that no device does")


def raised_irqs(hardware: Hardware, cells: Sequence[Subject]) -> None:
    """The hypervisor raises a direct cell's interrupts at the distributor, so they must exist."""
    for cell in cells:
        if not cell.is_direct:
            continue
        if (irq := max(_uart_and_link_irqs(cell), default=0)) > hardware.last_spi:
            problem = f"with direct interrupts its SPI {irq} must exist, and the tree shows only "
            problem += f"that the GIC has those up to {hardware.last_spi}"
            cell.warn("DIRECT_IRQ_UNSURE", 0, problem, "use a spare one of those, or try it")


def acpi_ports(hardware: Hardware, cells: Sequence[Subject]) -> None:
    """No cell has those that control this machine's power."""
    for cell in cells:
        ports.guarded(cell, without(hardware.guarded_ports, ports.GUARDED))


RULES = (
    *(platform, acpi_ports, linux_ram, roots_devices, cells_devices, cache_and_pmu),
    *(raised_irqs, raised_sources),
)
