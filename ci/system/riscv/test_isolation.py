# SPDX-License-Identifier: GPL-2.0-only
"""A cell has none of the hypervisor's rights, finds no trace of another, and can be stopped."""

import pytest

from ci import descriptors as d
from ci import riscv_descriptors as rv
from ci.system.puppet import wait_until

from .rig import (
    AIA_BOARD,
    HART_START,
    HART_SUSPEND,
    IPI,
    LARGEST_CPU,
    MODELS,
    PLIC_BOARD,
    WITHOUT_SSTC,
)

on_one_board = pytest.mark.parametrize("options", [AIA_BOARD], ids=["aia"])

ILLEGAL, LOAD_ACCESS = -2, -5
"""What an action returns that has caused that exception."""
NO_DEVICE = 0x10010000
OPENSBI, CLINT, MACHINE_APLIC, MACHINE_IMSIC = 0x80040000, 0x2000000, 0xC000000, 0x24000000
FINISHER, POWER_OFF = 0x100000, 0x5555

VECTORS = {"vcsr", "vl", "vectors"}
FILE = {"siselect", "eidelivery", "eithreshold", "eip0", "eip6", "eie0", "eie6"}
ABSENT = [
    (PLIC_BOARD, VECTORS | FILE),
    (AIA_BOARD, VECTORS),
    (WITHOUT_SSTC, VECTORS | FILE | {"stimecmp"}),
    (LARGEST_CPU, set()),
]
ENTRY_STATE = {"sstatus": 2 << 32, "scounteren": 7, "stimecmp": 2**64 - 1, "a2": d.COMM.virt_start}


@on_one_board
def test_forbidden_instructions(stage):
    cell = stage.start("cell", [1, 2, 3])
    assert cell[1].call("read_mstatus") == ILLEGAL
    for names in (
        ("read_hstatus", "write_hgatp", "write_hvip"),
        ("load_as_guest", "fence_guests", "read_counter"),
    ):
        for cpu, name in zip(cell.cpus, names, strict=True):
            record = cell[cpu].fault(name)
            assert (record["cause"], record["pc"]) == ("instruction", stage.root.actions[name])
        assert cell.state == "failed"
        cell.start()


@on_one_board
def test_an_application_cannot_park_its_cells_cpu(stage):
    cpu = stage.start("cell", [3], [d.device(NO_DEVICE)])[3]
    action = stage.root.actions
    assert cpu.call("as_user", 0, action["read_hstatus"]) == ILLEGAL
    assert cpu.call("as_user", NO_DEVICE, action["load32"]) == LOAD_ACCESS
    assert cpu.call("load32", NO_DEVICE) == LOAD_ACCESS
    assert cpu.cell.show()["num_faults"] == 0


@on_one_board
def test_the_boards_firmware_and_its_devices_are_out_of_reach(stage):
    cell = stage.start("cell", [1, 2, 3])
    for places in (OPENSBI, CLINT, FINISHER), (MACHINE_APLIC, MACHINE_IMSIC, rv.IOMMU):
        for cpu, address in zip(cell.cpus, places, strict=True):
            record = cell[cpu].fault("store32", address, POWER_OFF)
            assert (record["cause"], record["address"]) == ("unmapped", address)
        cell.start()


@pytest.mark.parametrize("options", MODELS)
def test_each_start_finds_the_entry_state(stage, options):
    """The first follows Linux, and the others a run that has left a trace in everything."""
    absent = next(names for model, names in ABSENT if model is options)

    def check(lines, cpu, context=0):
        expected = ENTRY_STATE | {"a0": stage.harts[cpu], "a1": context}
        expected |= dict.fromkeys(absent, 0)
        assert {
            name: hex(found) for name, found, _ in lines if found != expected.get(name, 0)
        } == {}
        assert {name for name, found, left in lines if left == found} == absent

    entry = stage.root.actions["examine"]
    cell = stage.create("cell", [3], reset_address=entry)
    cell.load()
    for _ in range(2):
        check(cell.examine(lambda: stage.do("cell start cell")), 3)
    stage.do("cell destroy cell")

    def switch_on():
        assert cell[2].call("sbi_error", HART_START, stage.harts[3], entry, -7) == 0

    cell = stage.start("next", [2, 3], alone=True)
    for _ in range(2):
        check(cell.examine(switch_on), 3, context=2**64 - 7)
        cell.start()


@pytest.mark.parametrize("options", MODELS[1:])
def test_stubborn_harts_are_stopped(stage):
    """test_messages.py has the board with a PLIC."""
    cell = stage.start("cell", [1, 2, 3])
    for orders in (
        [("spin",), ("sleep_masked",), ("exception_loop",)],
        [("keep_interrupt_active",), ("hammer_sbi", IPI, 0, -1), ("hammer_sbi", IPI, 0, -1)],
    ):
        for cpu, order in zip(cell.cpus, orders, strict=True):
            cell[cpu].begin(*order)
        stage.do("cell shutdown cell")
        assert all(cell[cpu].stands_still() for cpu in cell.cpus)
        cell.start()


@on_one_board
def test_a_suspended_hart_is_stopped(stage):
    cell = stage.start("cell", [3])
    before = cell.counters()[3]["sbi"]
    cell[3].post("hammer_sbi", HART_SUSPEND)
    wait_until(lambda: cell.counters()[3]["sbi"] > before)
    cell.start()


@pytest.mark.once
@pytest.mark.parametrize("options", [LARGEST_CPU], ids=["max"])
def test_a_cell_has_the_source_of_entropy(stage):
    cpu = stage.start("cell", [3])[3]
    seeds = {cpu.call("read_seed") for _ in range(4)}
    assert len(seeds) > 1 and {seed >> 30 & 3 for seed in seeds} == {2}
