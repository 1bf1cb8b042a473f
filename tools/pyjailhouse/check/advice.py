# SPDX-License-Identifier: GPL-2.0-only
"""What the firmware accepts, and is seldom meant. Working configs have some of it."""

from .. import abi
from .fence import is_fenced
from .findings import PAGE, Subject
from .form import WIDTHS
from .spans import Span, Spans

CONTROLLERS = {"arm64": "the GIC", "x86": "an APIC or IOAPIC", "riscv": "a PLIC, APLIC or IMSIC"}


def overlaps(cell: Subject) -> None:
    """A cell's regions overlap neither as it sees them nor in fact."""
    reported = set()
    plain = {item: span for item, span in cell.physical.items() if not cell.is_colored(item)}
    for spans, effect in (
        # Behind PMP, the comm region has to lie in another.
        (
            cell.physical if is_fenced(cell) else cell.virtual,
            "and the later one counts",
        ),
        (plain, "in physical addresses"),
    ):
        for span, other in Spans(spans.values()).overlapping():
            if (pair := frozenset((span.item, other.item))) not in reported:
                reported.add(pair)
                problem = f"mem_regions[{span.item}] {span} overlaps [{other.item}] {other}"
                cell.warn("OVERLAP", span.item, f"{problem}, {effect}", "shrink one of them")


def covered(cell: Subject) -> None:
    """No region covers what the hypervisor keeps or emulates, or an IOMMU."""
    units = [
        u for u in cell.system.iommus if cell.is_root or not (cell.is_pc or u in cell.system.smmus)
    ]
    things = [("an IOMMU", Span(unit.base, unit.base + unit.size)) for unit in units]
    if cell.is_root:  # for others, these are errors
        name = CONTROLLERS[cell.host]
        things += [("hypervisor_memory", cell.hypervisor), *((name, s) for s in cell.controllers)]
    if cell.system.pci_is_virtual or cell.is_pc or not cell.is_root:
        things.append(("the PCI configuration space", cell.ecam))
    for span in cell.physical.values():
        for name, thing in things:
            if span.overlaps(thing):
                problem = f"mem_regions[{span.item}] {span} covers {name}"
                cell.warn("COVERS", span.item, problem, f"leave out {thing}")


def widths(cell: Subject) -> None:
    """A sub-page region allows some access."""
    for item, span in cell.physical.items():
        region = cell.regions[item]
        traps = (region.virt_start | region.size) % PAGE
        if traps and region.flags & (abi.MEM_IO | WIDTHS) == abi.MEM_IO:
            problem = f"mem_regions[{item}] {span} is not whole pages, and allows no access width"
            cell.warn(
                "NO_WIDTH", item, problem, "add JAILHOUSE_MEM_IO_32, or what the device takes"
            )


def identity_map(cell: Subject) -> None:
    """Root goes on using physical addresses."""
    for item, span in cell.physical.items():
        if cell.is_root and cell.regions[item].virt_start != span.start:
            problem = f"mem_regions[{item}] has a virt_start of its own, which root ignores"
            cell.warn("ROOT_VIRT", item, problem, f"set it to {span.start:#x}")


def entry(cell: Subject) -> None:
    """There is memory where the cell starts."""
    reset = cell.config.cpu_reset_address
    if not cell.is_root and not any(r.virt_address_in_region(reset) for r in cell.regions):
        problem = f"no region holds cpu_reset_address, {reset:#x}, so the cell faults at once"
        cell.warn("NO_ENTRY", 0, problem, "add RAM with that virt_start, or correct the address")


def foreign_irqchips(cell: Subject) -> None:
    """Interrupts are granted at the system's controller: its distributor, IOAPIC, PLIC or APLIC."""
    known = cell.system.irqchip_addresses
    member = "irqchip_base" if cell.is_riscv else "gicd_base"
    for item, chip in enumerate(cell.config.irqchips):
        if chip.address not in known and chip.pins():
            problem = f"irqchips[{item}] has address {chip.address:#x}, and grants nothing"
            fix = "list that IOAPIC for root too" if cell.is_pc else f"use {member}, {known[0]:#x}"
            cell.warn("IRQCHIP", item, problem, fix)


def architecture(cell: Subject) -> None:
    """A cell names its host's architecture, also if it runs AArch32."""
    if not cell.is_root and cell.config.arch == "arm" and cell.system.arch == "arm64":
        problem = "the architecture is arm, so on this arm64 host the cell runs AArch32"
        cell.warn("ARM_CELL", 0, problem, "use JAILHOUSE_ARM64 and JAILHOUSE_CELL_AARCH32")


RULES = (architecture, overlaps, covered, widths, identity_map, entry, foreign_irqchips)
