# SPDX-License-Identifier: GPL-2.0-only
"""`config check` for RISC-V, where the firmware's model has no say."""

from dataclasses import replace

import pytest

from ci import descriptors as d
from ci import riscv_descriptors as rv
from pyjailhouse.check import check
from pyjailhouse.check.hardware import Hardware, HartIrqchip
from pyjailhouse.check.spans import Span
from pyjailhouse.descriptor import CellConfig, SystemConfig

from .check_rig import findings, rules

PLIC, AIA = rv.SYSTEMS["virt"], rv.SYSTEMS["virt-aia"]
PLIC_BOARD = Hardware(
    4, None, [], [], irqchip=HartIrqchip(Span(rv.PLIC, rv.PLIC + 0x600000), Span(0, 0), 95)
)
BUDGET = d.budget(d.CPU_CYCLES, 100000, 1000)
RW = d.READ | d.WRITE


def cell(**fields):
    return replace(d.Cell(architecture=d.RISCV, regions=rv.REGIONS), **fields)


def with_root(system, **fields):
    return replace(system, root=replace(system.root, **fields))


def with_iommu(address):
    return replace(PLIC, iommus=[d.Iommu(d.RISCV_IOMMU, address)])


def test_the_boards_configs_are_clean():
    assert rules(PLIC, rv.peer_cell()) == []
    assert rules(AIA, rv.peer_cell(irqchip=rv.APLIC, vectors=2)) == []
    assert rules(AIA, cell(flags=d.DIRECT_IRQ)) == []


@pytest.mark.parametrize(
    ("configs", "rule", "words"),
    [
        ([replace(PLIC, irqchip=(rv.PLIC, 0))], "IRQCHIP_PLACE", "which no device tree has; "),
        ([replace(PLIC, imsic=(rv.IMSIC, 0))], "IMSIC_PLACE", "which no device tree has; "),
        ([with_iommu(rv.IOMMU + 8)], "RISCV_IOMMU_ABSENT", "0x3010008"),
        ([with_iommu(2**41)], "RISCV_IOMMU_ABSENT", "0x20000000000"),
        (
            [replace(with_root(PLIC, records=[d.colors(3)]), hypervisor_flags=d.COLORED)],
            "HYPERVISOR_UNCOLORED",
            "without translation",
        ),
        ([AIA, cell(records=[BUDGET])], "BUDGET_PMU", "budget"),
        ([PLIC, cell(flags=d.DIRECT_IRQ)], "NO_DIRECT_IRQ", "AIA"),
        (
            [AIA, cell(records=[d.emulated_uart(rv.IMSIC)])],
            "UART_ON_DEVICE",
            "interrupt controller",
        ),
    ],
)
def test_errors(configs, rule, words):
    (found,) = findings(*configs)
    assert (found.is_error, found.rule) == (True, rule) and words in found.text


@pytest.mark.parametrize(
    ("configs", "rule", "words"),
    [
        ([PLIC, cell(regions=[d.ram(rv.CELL_RAM, flags=RW)])], "NO_EXECUTE", "mem_regions[0]"),
        ([AIA, cell(flags=d.TRUSTED_WITH_SGIS)], "TRUSTED_EOI", "setipnum_le"),
        ([PLIC, rv.peer_cell(vectors=2)], "LINK_MSI", "PLIC"),
        ([AIA, cell(irqchips=rv.sources([5]))], "IRQCHIP", "use irqchip_base, 0xd000000"),
        ([PLIC, replace(rv.peer_cell(), vpci_irq_base=48)], "LINK_IRQ", "interrupt 48,"),
        ([with_root(AIA, regions=[*AIA.root.regions, d.device(rv.IMSIC)])], "COVERS", "IMSIC"),
        ([PLIC, cell(streams=[8])], "DMA_UNPROTECTED", "list a RISC-V IOMMU"),
    ],
)
def test_warnings(configs, rule, words):
    (found,) = findings(*configs)
    assert (found.is_error, found.rule) == (False, rule) and words in found.text


def test_advice_on_colours_asks_for_nothing_that_would_be_refused():
    region = d.ram(rv.CELL_RAM, flags=RW | d.EXECUTE | d.COLORED)
    (found,) = findings(PLIC, cell(regions=[region], records=[d.colors(3)]))
    assert found.rule == "UNCOLORED_ROOT" and "budget" not in found.text


def on(board, system, *cells):
    configs = [CellConfig(bytes(each)) for each in cells]
    return [(f.is_error, f.rule) for f in check(SystemConfig(bytes(system)), configs, board)]


def test_the_platform_is_held_against_the_board():
    assert on(PLIC_BOARD, PLIC, rv.peer_cell()) == []
    assert on(PLIC_BOARD, AIA) == [(True, "IRQCHIP_PLACE"), (True, "IMSIC_PLACE")]
    assert on(PLIC_BOARD, d.System()) == [(True, "ARCHITECTURE")]
    assert on(PLIC_BOARD._replace(irqchip=None), PLIC) == [(True, "ARCHITECTURE")]
    assert on(PLIC_BOARD, with_iommu(rv.IOMMU)) == [(True, "RISCV_IOMMU_ABSENT")]
    assert on(PLIC_BOARD._replace(riscv_iommus=[rv.IOMMU]), with_iommu(rv.IOMMU)) == []


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (lambda irq: d.emulated_uart(0x20000000, irq), (False, "NO_SOURCE")),
        (lambda irq: d.virtio(0x20000000, 1, irq, 50), (True, "VIRTIO_IRQ")),
        (lambda irq: d.partner("other", irq), (True, "PARTNER_IRQ")),
    ],
)
def test_raised_sources_exist(record, expected):
    def found(irq):
        return on(PLIC_BOARD, PLIC, cell(irqchips=rv.sources([irq]), records=[record(irq)]))

    assert found(96) == [*found(95), expected]


def test_linux_can_execute_in_its_ram():
    board = PLIC_BOARD._replace(linux_ram=[Span(0x80000000, rv.CELL_RAM)])
    regions = [replace(region, flags=region.flags & ~d.EXECUTE) for region in PLIC.root.regions]
    assert on(board, PLIC) == []
    assert on(board, with_root(PLIC, regions=regions)) == [(False, "NO_EXECUTE")]
