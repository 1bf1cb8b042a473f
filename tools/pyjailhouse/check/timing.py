# SPDX-License-Identifier: GPL-2.0-only
"""Interrupt modes, colours and budgets in one config, as hypervisor/model/config-timing.c."""

from .. import abi, colors
from ..descriptor import BUDGET_RECORD, COLORS_RECORD, Budget, Colors
from .findings import Subject, is_subpage
from .spans import Spans

NEVER_COLORED = abi.MEM_IO | abi.MEM_COMM_REGION | abi.MEM_ROOTSHARED
PERIODS = range(abi.BUDGET_MIN_PERIOD_US, abi.BUDGET_MAX_PERIOD_US + 1)
TRUST = {
    "DIRECT_IRQ": "not to keep its CPU with vectors that fault before any table walk, as when "
    "VBAR_EL1 is outside the address range",
    "TRUSTED_EOI": "not to deactivate others' interrupts by ICC_EOIR1_EL1, and not to sleep with "
    "its own blocked at the GIC",
    "TRUSTED_SGI": "not to send SGIs to CPUs of other cells, not to deactivate others' interrupts "
    "by ICC_DIR_EL1, and not to sleep behind a mask that blocks priority 0",
}
"""What each flag adds."""
SLOW_EVENTS, SLOW_CYCLES = 25, 10000
"""In a millisecond on one CPU. With fewer, Linux does little but serve its timer."""


def trusted(flags: int) -> dict[str, str]:
    return {flag: what for flag, what in TRUST.items() if flags & abi.flags("CELL_")[flag]}


def least_for_linux(event: int, period_us: int, cpus: int) -> int:
    is_frequent = event in (abi.EVENT_CPU_CYCLES, abi.EVENT_INST_RETIRED)
    return -(-(SLOW_CYCLES if is_frequent else SLOW_EVENTS) * period_us * cpus // 1000)


def _colors_record(cell: Subject, item: int, record: Colors) -> None:
    if cell.is_pc and record.count != 1:
        cell.refuse("COLORS_COUNT", record.count, 1, item=item)
    elif not colors.is_count(record.count):
        cell.refuse("COLORS_COUNT", record.count, abi.MAX_COLORS, item=item, edit=_at_most)
    elif not record.pattern:
        cell.refuse("COLORS_MASK", record.mask, record.count, item=item)


def _at_most(text: str) -> str:
    return text.replace("this machine's has", "no machine's has more than")


def _budget_record(cell: Subject, item: int, record: Budget) -> None:
    if not record.count or record.period_us not in PERIODS:
        values = (record.count, record.period_us, PERIODS[0], PERIODS[-1])
        cell.refuse("BUDGET_RANGE", *values, item=item)
    elif not cell.is_arm:
        cell.refuse("BUDGET_PMU")


def records(cell: Subject) -> None:
    """The numbers of its colours and its budget are in range."""
    for item, record in enumerate(cell.config.records):
        if (record.type, len(record.data)) == (abi.RECORD_COLORS, COLORS_RECORD.size):
            _colors_record(cell, item, Colors(record.data))
        elif (record.type, len(record.data)) == (abi.RECORD_BUDGET, BUDGET_RECORD.size):
            _budget_record(cell, item, Budget(record.data))


def flags(cell: Subject) -> None:
    """They name a mode that the machine has, and nothing that needs the hypervisor's interrupts."""
    config = cell.config
    is_direct, local_tlbi = config.flags & abi.CELL_DIRECT_IRQ, config.flags & abi.CELL_LOCAL_TLBI
    if not config.irq_mode:
        cell.refuse("TRUST_FLAGS_ALONE")
    if (config.flags & abi.CELL_AARCH32 or config.arch == "arm") and (is_direct or local_tlbi):
        cell.refuse("AARCH32_FLAGS")
    if not cell.is_direct:
        return
    if not cell.is_arm or cell.system.arm_gic_version != 3:
        cell.refuse("NO_DIRECT_IRQ")
    if local_tlbi:
        cell.refuse("DIRECT_LOCAL_TLBI")
    if config.budget:
        cell.refuse("DIRECT_BUDGET")


def trust(cell: Subject) -> None:
    """Isolation rests on such a cell's good behaviour."""
    counts = cell.is_arm and cell.is_direct and cell.config.irq_mode
    for flag, what in trusted(cell.config.flags).items() if counts else ():
        problem = f"with JAILHOUSE_CELL_{flag}, the cell is trusted {what}"
        cell.warn(flag, 0, problem, "remove that flag if its software may be hostile")


def roots_budget(cell: Subject) -> None:
    """Linux can still run the command that would lift it."""
    if not cell.is_root or not (budget := cell.config.budget):
        return
    least = least_for_linux(budget.event, budget.period_us, len(cell.config.cpus))
    if 0 < budget.count < least and budget.period_us in PERIODS:
        problem = f"with {budget.count} events in {budget.period_us} us, Linux would all but stop"
        cell.warn("ROOT_STARVED", 0, problem, f"allow it at least {least}")


def regions(cell: Subject) -> None:
    """A coloured one is whole pages of a non-root cell's RAM, with no other between them."""
    rivals: dict[int, int] = {}
    for one, other in Spans(cell.physical.values()).overlapping() if cell.pattern else ():
        rivals |= {one.item: other.item, other.item: one.item}
    for item, region in enumerate(cell.regions):
        if not region.is_colored():
            continue
        if cell.is_root:
            cell.refuse("COLORED_ROOT", item=item)
        elif region.flags & NEVER_COLORED or is_subpage(region):
            cell.refuse("COLORED_KIND", item=item)
        elif not cell.config.colors:
            cell.refuse("COLORED_WITHOUT_COLORS", item=item)
        elif (span := cell.physical[item]).end > 1 << cell.address_bits:
            if span.start + region.size <= 1 << cell.address_bits:  # or it has been said
                cell.refuse("MEM_RANGE", span.start, span.end - 1, cell.address_bits, item=item)
        elif item in rivals:
            cell.refuse("COLORED_OVERLAP", span.start, span.end - 1, rivals[item], item=item)


def hypervisor(cell: Subject) -> None:
    """The system's colours are hypervisor_memory's, and leave room for a page table."""
    if not cell.is_root:
        return
    own = cell.config.colors
    if bool(cell.system.hypervisor_memory.flags & abi.MEM_COLORED) != bool(own):
        cell.refuse("HYPERVISOR_COLORS")
    elif own and cell.is_riscv:
        cell.refuse("HYPERVISOR_UNCOLORED")
    elif own and own.pattern and not own.pattern & own.pattern >> 1 & colors.ALL // 3:
        problem = "the hypervisor has no two colours in a row, as 40-bit addresses require"
        cell.warn("COLORS_APART", 0, problem, "include an even colour and the one after it")


RULES = (records, flags, trust, roots_budget, regions, hypervisor)
