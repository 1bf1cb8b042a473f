# SPDX-License-Identifier: GPL-2.0-only
"""What the RISC-V port and its driver refuse beside the model, and what is seldom meant there."""

import re

from .. import abi
from .findings import PAGE, Subject


def _without_tree(text: str) -> str:
    return re.sub("and the device tree has [^;]*", "which no device tree has", text)


def platform(cell: Subject) -> None:
    """The interrupt controllers and the IOMMUs are where some machine could have them."""
    if not cell.is_riscv or not cell.is_root:
        return
    system = cell.system
    chip = system.riscv_irqchip_base, system.riscv_irqchip_size
    imsic = system.riscv_imsic_base, system.riscv_imsic_size
    if not all(chip):
        cell.refuse("IRQCHIP_PLACE", *chip, edit=_without_tree)
    if any(imsic) and not all(imsic):
        cell.refuse("IMSIC_PLACE", *imsic, edit=_without_tree)
    for item, unit in enumerate(system.iommus):
        if unit in system.smmus and (unit.base % PAGE or unit.base >> cell.address_bits):
            cell.refuse("RISCV_IOMMU_ABSENT", unit.base, item=item)


def entry(cell: Subject) -> None:
    """The cell may execute where it starts. Of regions that overlap, the later one counts."""
    reset = cell.config.cpu_reset_address
    items = [item for item, r in enumerate(cell.regions) if r.virt_address_in_region(reset)]
    if not cell.is_riscv or cell.is_root or not items:
        return
    if not cell.regions[item := items[-1]].flags & abi.MEM_EXECUTE:
        problem = f"mem_regions[{item}] holds cpu_reset_address, and the cell cannot execute there"
        cell.warn("NO_EXECUTE", item, problem, "add JAILHOUSE_MEM_EXECUTE")


def trust(cell: Subject) -> None:
    """With that flag, the cell has the APLIC's page that makes any source pending."""
    if (
        cell.is_riscv
        and cell.system.has_only_direct_irqs
        and cell.config.flags & abi.CELL_TRUSTED_EOI
    ):
        problem = (
            "with JAILHOUSE_CELL_TRUSTED_EOI, the cell is trusted not to raise others' interrupts "
            "by the APLIC's setipnum_le"
        )
        cell.warn("TRUSTED_EOI", 0, problem, "remove that flag if its software may be hostile")


def messages(cell: Subject) -> None:
    """Only an IMSIC takes them."""
    if not cell.is_riscv or cell.system.has_only_direct_irqs:
        return
    for item, device in cell.links.items():
        if device.num_msix_vectors:
            problem = f"pci_devices[{item}] has MSI-X vectors, and a PLIC takes no messages"
            cell.warn("LINK_MSI", item, problem, "set num_msix_vectors to 0, and vpci_irq_base")


RULES = (platform, entry, trust, messages)
