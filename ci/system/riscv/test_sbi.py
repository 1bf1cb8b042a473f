# SPDX-License-Identifier: GPL-2.0-only
"""A cell's calls of the SBI concern only its own harts and its own memory."""

import pytest

from ci import descriptors as d
from ci.system.puppet import SHARED_BASE, wait_until

from .rig import (
    AIA_BOARD,
    ALREADY_THERE,
    BASE,
    DBCN,
    FAILED,
    HART_START,
    HART_STATUS,
    HART_STOP,
    HSM,
    INVALID_ADDRESS,
    INVALID_PARAM,
    IPI,
    IPI_IRQ,
    MODELS,
    NOT_SUPPORTED,
    PMU,
    RFENCE,
    SRST,
    STARTED,
    STOPPED,
    TIME,
)

on_one_board = pytest.mark.parametrize("options", [AIA_BOARD], ids=["aia"])

PROBE, CONSOLE_READ = BASE | 3 << 32, DBCN | 1 << 32
FENCE_I, FENCE_VMA, FENCE_VMA_ASID, *HYPERVISOR_FENCES = (RFENCE | n << 32 for n in range(7))
EVERY_HART = (0, -1)
OF_ROOT_OR_NOBODY = (PMU, 0x43505043, 0x53555350, 0x4E41434C, 0x535441, 0x46574654, 0x09000000)
LEGACY_TIMER, LEGACY_IPI, LEGACY_FENCE, LEGACY_SHUTDOWN = 0, 4, 6, 8

TABLE, WORD, UPPER_HALF, LEAF = 0x80000, 0x3000, 0x3FFFFFF << 38, 0xCF
SECRET = int.from_bytes(b"secret!\n", "little")


@on_one_board
def test_a_cell_starts_only_its_own_harts(stage):
    neighbour = stage.start("neighbour", [2, 3], alone=True)
    cell = stage.start("cell", [1])
    entry = stage.root.actions["mark_entry"]
    for hart in *(stage.harts[cpu] for cpu in (0, 2, 3)), 4, 1 << 32 | stage.harts[1], -1:
        for call in HART_START, HART_STATUS:
            assert cell[1].call("sbi_error", call, hart, entry) == INVALID_PARAM

    def start(cpu, at=entry):
        return neighbour[2].call("sbi_error", HART_START, stage.harts[cpu], at)

    assert [start(2), start(3, 1), start(3, 1 << 60)] == [ALREADY_THERE, *[INVALID_ADDRESS] * 2]
    assert neighbour[2].call("sbi_value", HART_STATUS, stage.harts[3]) == STOPPED
    assert neighbour[2].call("start_cpu", stage.harts[3]) == 0
    assert neighbour[3].call("hart_id") == stage.harts[3]
    assert neighbour[2].call("sbi_value", HART_STATUS, stage.harts[3]) == STARTED


@on_one_board
def test_a_spare_hart_is_one_cells_at_a_time(stage):
    cells = {
        cpu: stage.start(f"cell{cpu}", [cpu, 3], alone=True, records=[d.spares([3], 1)])
        for cpu in (1, 2)
    }
    spare = stage.harts[3]
    for has, lacks in (1, 2), (2, 1):
        assert cells[has][has].call("start_cpu", spare) == 0
        assert cells[has][3].responds()
        assert cells[lacks][lacks].call("sbi_error", HART_START, spare) == FAILED
        cells[lacks][lacks].call("sbi_error", IPI, 1, spare)
        assert cells[has][3].call("irqs_seen", IPI_IRQ) == 0
        cells[has][3].post("sbi_error", HART_STOP)
        status = ("sbi_value", HART_STATUS, spare)
        wait_until(lambda cpu=cells[has][has], status=status: cpu.call(*status) == STOPPED)


def test_an_ipi_stays_in_its_cell(stage):
    neighbour = stage.start("neighbour", [3])
    cell = stage.start("cell", [1, 2])
    before = neighbour.counters()
    lists = [(1, stage.harts[2]), EVERY_HART, (-1, 0)]
    for count, harts in enumerate(lists, 1):
        assert cell[1].call("sbi_error", IPI, *harts) == 0
        wait_until(lambda count=count: cell[2].call("irqs_seen", IPI_IRQ) == count)
    assert cell[1].call("sbi_error", IPI, 1, stage.harts[3]) == 0
    assert [cell[cpu].call("irqs_seen", IPI_IRQ) for cpu in cell.cpus] == [2, 3]
    assert neighbour[3].call("irqs_seen", IPI_IRQ) == 0
    assert neighbour.counters() == before


@on_one_board
def test_a_fence_stays_in_its_cell(stage):
    """QEMU keeps a translation until its hart is fenced, or leaves the guest for anything."""
    cell, other = stage.start("cell", [2, 3]), stage.start("other", [1])
    cpu = cell[3]
    stage.root.poke(cell.shared + WORD, [1])
    cpu.call("use_table", TABLE)
    cpu.call("store64", TABLE, SHARED_BASE >> 2 | LEAF)
    assert cpu.call("load64", UPPER_HALF + WORD) == 1
    cpu.call("store64", TABLE, LEAF)

    for call in FENCE_I, FENCE_VMA, FENCE_VMA_ASID:
        for harts in EVERY_HART, (-1, 0), (1, stage.harts[3]):
            assert other[1].call("sbi_error", call, *harts) == 0
    for call in HYPERVISOR_FENCES:
        assert other[1].call("sbi_error", call, *EVERY_HART) == NOT_SUPPORTED
    assert cpu.call("load64", UPPER_HALF + WORD) == 1

    assert cell[2].call("sbi_error", FENCE_VMA, 1, stage.harts[3]) == 0
    assert cpu.call("load64", UPPER_HALF + WORD) == cpu.call("load64", WORD) != 1


@on_one_board
def test_the_console_takes_only_the_cells_memory(stage):
    neighbour = stage.start("neighbour", [2])
    cell = stage.start("cell", [3])
    neighbour[2].call("store64", TABLE, SECRET)
    stage.root.poke(stage.spare, [SECRET])
    firmware = stage.port.system().hypervisor_start
    for address in neighbour.ram + TABLE, stage.spare, firmware, cell.ram, d.MIB - 4, -4:
        for call in DBCN, CONSOLE_READ:
            assert cell[3].call("sbi_error", call, 8, address) == INVALID_PARAM

    own = cell.shared + WORD
    stage.root.poke(own, [int.from_bytes(b"its own\n", "little")])
    cell[3].call("use_table", TABLE)
    cell[3].call("store64", TABLE, SHARED_BASE >> 2 | LEAF)
    assert cell[3].call("sbi_error", DBCN, 8, UPPER_HALF + WORD) == INVALID_PARAM
    assert cell[3].call("sbi_error", DBCN, 8, SHARED_BASE + WORD, 1) == INVALID_PARAM
    assert cell[3].call("sbi_value", DBCN, 8, SHARED_BASE + WORD) == 8
    assert cell[3].call("load64", UPPER_HALF + WORD) == stage.root.peek(own, 1)[0]
    assert stage.output("cell console cell") == "its own\n"


@on_one_board
def test_the_boards_other_extensions_are_withheld(stage):
    cpu = stage.start("cell", [3])[3]
    assert cpu.call("sbi_value", BASE) == 2 << 24
    for extension in BASE, TIME, IPI, RFENCE, HSM, SRST, DBCN:
        assert cpu.call("sbi_value", PROBE, extension) == 1
    for extension in *OF_ROOT_OR_NOBODY, LEGACY_TIMER, LEGACY_IPI, LEGACY_FENCE, LEGACY_SHUTDOWN:
        assert cpu.call("sbi_value", PROBE, extension) == 0
        assert cpu.call("sbi_error", extension) == NOT_SUPPORTED


@on_one_board
def test_a_system_reset_ends_only_the_cell(stage):
    neighbour = stage.start("neighbour", [1])
    cell = stage.start("cell", [2, 3])
    assert cell[2].call("sbi_error", SRST, 3) == INVALID_PARAM
    for kind in range(3):
        cell[3].begin("spin")
        cell[2].post("sbi_error", SRST, kind)
        wait_until(lambda: cell.state == "shut down")
        assert cell[3].stands_still() and neighbour[1].responds()
        cell.start()


@pytest.mark.parametrize("options", MODELS[1:3])
def test_a_suspend_lasts_until_the_timer(stage):
    cpu = stage.start("cell", [3])[3]
    assert [cpu.call("suspend", kind) for kind in (0, 0x10000000, 1)] == [0, 0, INVALID_PARAM]

    # One that loses the hart's state goes on at an entry point, without translation.
    cpu.call("use_table", TABLE)
    lines = cpu.cell.examine(lambda: cpu.post("suspend", 1 << 31, stage.root.actions["examine"]))
    found = {name: value for name, value, _ in lines}
    assert (found["a0"], found["satp"]) == (stage.harts[3], 0)


def test_cycles_and_instructions_are_counted(plic):
    cpu = plic.start("cell", [3])[3]
    for counter in "read_cycle", "read_instret":
        before = cpu.call(counter)
        assert 0 < (cpu.call(counter) - before) % 2**64 < 2**48
