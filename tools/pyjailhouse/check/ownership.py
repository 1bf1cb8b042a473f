# SPDX-License-Identifier: GPL-2.0-only
"""What a cell cannot have after those before it, as hypervisor/model/plan.c decides."""

from collections.abc import Sequence

from .. import abi, colors
from .findings import Subject
from .spans import Span

CONTROLLER_REFUSALS = {"arm64": "MEM_IRQCHIP", "x86": "MEM_APIC", "riscv": "MEM_HART_IRQCHIP"}


def identity(cell: Subject, earlier: Sequence[Subject]) -> None:
    """There is room for it, and its name is new."""
    if cell.index >= abi.MAX_CELLS:
        cell.refuse("TOO_MANY_CELLS", cell.index, abi.MAX_CELLS)
    for other in earlier:
        if other.config.name == cell.config.name:
            cell.refuse("NAME_TAKEN", other=other)
            return


def cpus(cell: Subject, earlier: Sequence[Subject]) -> None:
    """Its CPUs are root's, or spare in all that list them, and root keeps one."""
    if cell.is_root:
        return
    root, *others = earlier
    if cell.is_pc and 0 in cell.config.cpus:
        cell.refuse("CPU_FIRST")
    owners = {cpu: other for other in reversed(others) for cpu in other.config.cpus}
    existing = set(root.config.cpus)
    for cpu in cell.config.cpus:
        if cpu not in existing:
            cell.refuse("CPU_ABSENT", cpu, max(existing, default=0))
        elif cpu in owners and cpu in owners[cpu].spares:
            if cpu not in cell.spares:
                cell.refuse("CPU_SPARE", cpu, other=owners[cpu])
        elif cpu in owners:
            cell.refuse("CPU_TAKEN", cpu, other=owners[cpu])
    left = existing - owners.keys()
    if left and left <= set(cell.config.cpus):
        cell.refuse("CPU_LAST", max(left), other=root)


def memory(cell: Subject, earlier: Sequence[Subject]) -> None:
    """Its regions are not the hypervisor's, nor another cell's unless shared or coloured apart."""

    def refuse(name: str, span: Span, obstacle: Span, other: Subject | None = None) -> None:
        ends = (span.start, span.end - 1, obstacle.start, obstacle.end - 1)
        cell.refuse(name, *ends, item=span.item, other=other)

    # Root just loses the rest, but the hypervisor would write to a state table.
    for item, span in cell.physical.items():
        if cell.is_root and item not in cell.state_tables:
            continue
        if span.overlaps(cell.hypervisor):
            refuse("MEM_HYPERVISOR", span, cell.hypervisor)
        for part in filter(span.overlaps, cell.controllers):
            refuse(CONTROLLER_REFUSALS[cell.host], span, part)
        for unit in filter(span.overlaps, cell.iommus):
            refuse("MEM_IOMMU", span, unit)
        pattern = cell.pattern if cell.is_colored(item) else colors.ALL
        for other in earlier:
            if pattern & other.pattern and (spread := other.colored.find(span)):
                refuse("MEM_COLORED", span, spread, other)
            if other.pool and other.pool.overlaps(span) and span != cell.pool:
                refuse("MEM_POOLED", span, other.pool, other)
            is_partner = cell.is_partner_of(other)
            if is_partner and span[:2] in cell.pairable & other.pairable:
                continue
            if taken := other.owned.find(span):
                is_device = is_partner and cell.regions[item].flags & abi.MEM_IO
                refuse("PARTNER_REGION" if is_device else "MEM_TAKEN", span, taken, other)
            if not cell.is_shared(item) and (shared := other.shared.find(span)):
                refuse("MEM_SHARED", span, shared, other)


def interrupts(cell: Subject, earlier: Sequence[Subject]) -> None:
    """No other cell but root has them. One finding stands for all of an entry's."""
    for other in earlier[1:]:
        paired = cell.pairable_irqs & other.pairable_irqs if cell.is_partner_of(other) else set()
        common = sorted((cell.irqs.keys() & other.irqs.keys()) - paired, reverse=True)
        for item, irq in sorted({cell.irqs[irq]: irq for irq in common}.items()):
            cell.refuse("IRQ_TAKEN", irq, item=item, other=other)


RULES = (identity, cpus, memory, interrupts)
