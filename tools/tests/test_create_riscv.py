# SPDX-License-Identifier: GPL-2.0-only
"""`config create` for RISC-V boards."""

import pytest

from ci import descriptors as d
from ci import survey
from pyjailhouse import abi
from pyjailhouse.cli.bringup.linux_state import INTERRUPTS, LinuxState
from pyjailhouse.cli.devicetree.riscv import extensions
from pyjailhouse.cli.devicetree.tree import Node

from .bringup_rig import Rig, irqs, regions
from .riscv_samples import APLIC, BOARDS, IMSIC, PLIC


@pytest.fixture
def plic(jailhouse, tmp_path):
    return Rig(jailhouse, tmp_path, BOARDS["plic"])


@pytest.fixture
def aia(jailhouse, tmp_path):
    return Rig(jailhouse, tmp_path, BOARDS["aia"])


@pytest.fixture(params=BOARDS)
def rig(request):
    return request.getfixturevalue(request.param)


def platform(system):
    chip = system.riscv_irqchip_base, system.riscv_irqchip_size
    return (*chip, system.riscv_imsic_base, system.riscv_imsic_size)


def test_the_platform_is_that_of_s_mode(plic, aia):
    plic.create()
    assert platform(plic.system) == (PLIC, 0x400000, 0, 0)
    aia.create()
    assert platform(aia.system) == (APLIC, 0x8000, IMSIC, 0x1008000)


def test_root_gets_all_but_what_interrupts_harts_and_the_iommu(rig):
    instructions = rig.create()
    system = rig.system
    assert (system.arch, system.root_cell.cpus) == ("riscv", [0, 1, 2, 3])
    assert irqs(system.root_cell) == list(range(1, 142))
    devices = [at for at, (_, flags) in regions(system.root_cell).items() if flags & d.IO]
    assert devices == [0x10000000, 0x10010000, 0x10020000, 0x30000000, 0x40000000]
    assert [(unit.type, unit.base, unit.size) for unit in system.iommus] == [
        (abi.IOMMU_RISCV, 0x3010000, 0x1000)
    ]
    assert "modprobe.blacklist=kvm initcall_blacklist=riscv_iommu" in instructions
    assert "mem=944M" in instructions


def test_an_iommu_that_misses_the_caches_stays_with_root(rig):
    rig.create(change="&soc { dma-noncoherent; };")
    assert not rig.system.iommus
    assert 0x3010000 in regions(rig.system.root_cell)


def test_a_cell_gets_a_device_and_unused_sources(rig):
    rig.create("--cell a --linux --device ethernet --slots 2 --watchdog 2s --link root,a")
    cell = rig.cell("a")
    assert (cell.arch, cell.stream_ids) == ("riscv", [7])
    assert {chip.address for chip in cell.irqchips} == {rig.system.riscv_irqchip_base}
    assert rig.system.root_cell.vpci_irq_base == 141
    assert (cell.vpci_irq_base, cell.uart.irq, cell.virtio.first_irq) == (138, 137, 135)
    assert irqs(cell) == [135, 136, 137, 138, 140]
    assert cell.virtio.root_irq == 1
    assert (cell.uart.address, cell.console.type, cell.console.flags) == (0x10000000, 2, 1)


WITHOUT_H = '&cpu2 { riscv,isa-extensions = "i", "m", "a"; };'


def test_without_h_cells_are_laid_out_for_pmp(plic):
    outcome = plic.run("--cell a --memory 16M --cell b --linux --memory 64M", change=WITHOUT_H)
    assert "make opensbi" in outcome.stdout and "blacklist" not in outcome.stdout
    assert (plic.system.riscv_pmp_entries, plic.system.iommus) == (8, [])
    for name in "ab":
        ram, comm = plic.cell(name).memory_regions
        assert ram.virt_start == ram.phys_start == plic.cell(name).cpu_reset_address
        assert comm.virt_start == ram.phys_start + ram.size - d.PAGE


@pytest.mark.parametrize(
    ("board", "options", "words"),
    [
        ("plic", "--cell a --memory 16M --min-memory 4M", "memory is contiguous"),
        ("plic", "--cell a --linux --slots 1 --private", "needs the H extension"),
        ("plic", " ".join(f"--cell {name} --memory 3M" for name in "abc"), "keeping Linux out"),
        ("aia", "", "PMP cannot stand in"),
    ],
)
def test_what_pmp_cannot_do(request, board, options, words):
    assert words in request.getfixturevalue(board).run(options, change=WITHOUT_H).error


def test_pmp_does_not_fence_dma(plic):
    outcome = plic.run("--cell a --linux --device ethernet", change=WITHOUT_H)
    assert "PMP fences only the harts" in outcome.stderr


def test_the_emulated_uart_makes_way_for_a_real_one(rig):
    outcome = rig.run("--cell a --device serial0")
    assert "is the machine's console" in outcome.stderr
    cell = rig.cell("a")
    assert cell.console.address == 0x10000000 != cell.uart.address
    assert 10 in irqs(cell)


def test_only_trust_makes_a_difference_to_interrupts_with_the_aia(aia):
    for mode, flags in (("direct", 0), ("trusted", 0x300), ("trusted-sgi", 0x300)):
        aia.create(f"--cell a --linux --irq {mode}")
        assert aia.cell("a").flags & abi.irq_modes["trusted-sgi"] == flags


@pytest.mark.parametrize(
    ("options", "change", "words"),
    [
        ("--cell a --irq direct", "", "need the AIA"),
        ("--cell a --budget 5000/1ms", "", "has no budgets"),
        ("--hypervisor-colors 0/16", "", "give them only to cells"),
        ("--cell a --device /soc/timer@2000000", "", "an interrupt controller"),
        ("", '&cpu1 { riscv,isa-base = "rv32i"; };', "32 bits"),
        ("", '&chip { status = "disabled"; };', "no PLIC or APLIC"),
        ("", "&chip { interrupts-extended = <&hart1 9 &hart2 11>; };", "S-mode of hart 2-4"),
        ("", '&soc { other { compatible = "riscv,plic0"; }; };', "2 interrupt controllers"),
    ],
)
def test_refusals_with_a_plic(plic, options, change, words):
    assert words in plic.refusal(options, change=change)


def test_refusals_with_the_aia(aia):
    assert "sends no messages" in aia.refusal(change="&chip { /delete-property/ msi-parent; };")
    change = "&imsic { /delete-property/ riscv,guest-index-bits; };"
    assert "no guest interrupt files" in aia.refusal(change=change)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("rv64imafdcsu", "i m a f d c"),
        ("RV64GCH_Zba_sstc", "i m a f d zicsr zifencei c h zba sstc"),
        ("rv64i2p1m2h1p0_zicbom1p0_zic64b_zve32x", "i m h zicbom zic64b zve32x"),
        ("rv64imac_zihpm_shgatpa", "i m a c zihpm shgatpa"),
    ],
)
def test_the_older_string_of_extensions(text, names):
    assert extensions(Node("cpu", {"riscv,isa": text})) == names.split()


def test_the_sources_that_linux_uses(plic):
    plic.create()
    text = b"""           CPU0       CPU1
 10:       1919       2040  RISC-V INTC   5 Edge      riscv-timer
 11:          1          0  APLIC-MSI-d000000.aplic  35 Level   -fasteoi   ttyS0
 13:          0          0  SiFive PLIC  11 Edge      101000.rtc
 14:          0          0  PCI-MSIX-0000:00:03.0   1 Edge      nvme0q1
IPI0:        30         57  Rescheduling interrupts
"""
    found = LinuxState.of({INTERRUPTS: text}).interrupts(plic.system)
    assert list(found) == [(35, "ttyS0"), (11, "101000.rtc")]


@pytest.mark.riscv
def test_debians_trees_work():
    trees = {tree.stem: tree for tree in survey.trees("riscv")}
    for name in ("hifive-unmatched-a00", "mpfs-icicle-kit"):
        assert survey.judge(trees[name]) in ((survey.WORKS, ""), (survey.NO_MEMORY, survey.WORKS))
