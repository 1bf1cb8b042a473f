# SPDX-License-Identifier: GPL-2.0-only
"""Without H: the monitor fences each cell in, and root out."""

from dataclasses import replace

import pytest

from ci import descriptors as d
from ci import riscv_descriptors as rv
from ci.harness import INMATES
from ci.system.cli_rig import Shell
from ci.system.puppet import wait_until
from ci.system.virtio_rig import boot_linux

from .rig import (
    DBCN,
    HART_START,
    HART_STOP,
    INVALID_PARAM,
    IPI,
    IPI_IRQ,
    PMP_BOARD,
    PMP_WITHOUT_SSTC,
    RTC,
    RTC_CLEAR,
    RTC_SOURCE,
    ring_rtc,
)

OPENSBI, MONITOR, CLINT = 0x80000000, 0x80100000, 0x2000000
TABLE, UPPER_HALF, LEAF = 0x80000, 0x3FFFFFF << 38, 0xCF
NO_DEVICE, LOAD_ACCESS, ILLEGAL_INSTRUCTION = 0x10010000, -5, -2
TRANSLATED = d.G_STAGE | d.PASSIVE_COMMREG
PMP_WITH_H = {**PMP_BOARD, "qemu": "-cpu rv64"}
SECRET = 0x5EC2E7


@pytest.fixture
def options():
    return PMP_BOARD


def root_reads(stage, address):
    return stage.machine.run(f"devmem {address} 32").status == 0


def test_a_cell_reaches_only_its_own(stage):
    neighbour, cell = stage.start("neighbour", [1]), stage.start("cell", [2, 3])
    assert cell[2].call("load64", cell.ram + d.MIB - 8) == 0
    for read, written in (
        (neighbour.ram, neighbour.shared),
        (stage.port.linux_ram, stage.spare),
        (cell.ram - 8, cell.ram + d.MIB),
        (rv.HYPERVISOR_RAM, OPENSBI),
        (CLINT, MONITOR),
    ):
        for cpu, action, address in (2, "load64", read), (3, "store64", written):
            record = cell[cpu].fault(action, address)
            assert (record["cause"], record["address"]) == ("unmapped", address)
        cell.start()
    assert cell[2].fault(stage.port.linux_ram)["access"] == "execute"
    assert neighbour[1].responds()


def test_a_regions_rights_hold(stage):
    page = d.Region(stage.spare, stage.spare, d.PAGE, d.READ)
    cell = stage.start("cell", [2, 3], [page])
    cell[2].call("load64", stage.spare)
    assert cell[2].fault("store64", stage.spare)["cause"] == "permission"
    assert cell[3].fault(stage.spare)["cause"] == "permission"


def test_root_is_fenced_out_on_every_hart_while_the_cell_exists(stage):
    cell = stage.start("cell", [3])
    cell[3].call("store64", cell.ram + TABLE, SECRET)
    for cpu in range(3):
        assert stage.machine.run(f"taskset -c {cpu} devmem {cell.ram + TABLE}").status
    cell.load()
    for address in cell.ram, cell.ram + d.MIB - 4, MONITOR, CLINT:
        assert not root_reads(stage, address)
    assert root_reads(stage, cell.ram + d.MIB)
    stage.do("cell destroy cell")
    assert stage.devmem(cell.ram + TABLE, 32) == 0


def test_the_monitor_follows_the_cells_page_tables(stage):
    """A fault tells it only the virtual address."""
    cell = stage.start("cell", [2, 3])
    for cpu in cell.cpus:
        cell[cpu].call("use_table", cell.ram + TABLE)
    cell[2].call("store64", cell.ram + TABLE, rv.PLIC >> 2 | LEAF)
    cell[2].call("store64", cell.ram + TABLE + 8, stage.port.linux_ram >> 2 | LEAF)
    cell[2].call("store64", cell.ram + TABLE + 16, MONITOR >> 2 | 1)
    assert cell[2].call("load32", UPPER_HALF + 4) == 0
    record = cell[2].fault("load32", UPPER_HALF + 2 * d.MIB + 0x1234)
    assert record["address"] == stage.port.linux_ram + 0x1234
    assert cell[3].fault("store32", UPPER_HALF + 4 * d.MIB + d.PAGE)["address"] == MONITOR + 8


def test_what_the_bus_refuses_is_for_the_cells_kernel(stage):
    cell = stage.start("cell", [3], [d.device(NO_DEVICE)])
    assert cell[3].call("load32", NO_DEVICE) == LOAD_ACCESS
    assert cell.show()["num_faults"] == 0


def test_opensbi_keeps_no_register_for_a_cell(stage):
    """Without H, it would emulate this one with a variable that outlasts the cell."""
    assert stage.start("cell", [3])[3].call("write_htimedelta", SECRET) == ILLEGAL_INSTRUCTION


def test_the_sbi_stays_in_the_cell(stage):
    neighbour, cell = stage.start("neighbour", [2, 3], alone=True), stage.start("cell", [1])
    for cpu in 0, 2, 3:
        assert cell[1].call("sbi_error", HART_START, stage.harts[cpu], cell.ram) == INVALID_PARAM
    assert cell[1].call("sbi_error", IPI, 0, -1) == 0
    assert [cell[1].call("irqs_seen", IPI_IRQ), neighbour[2].call("irqs_seen", IPI_IRQ)] == [1, 0]
    for address in neighbour.ram, MONITOR, cell.ram + d.MIB - 4:
        assert cell[1].call("sbi_error", DBCN, 8, address) == INVALID_PARAM
    assert cell[1].call("sbi_value", DBCN, 8, cell.ram + TABLE) == 8


def test_masked_and_spinning_harts_are_stopped(stage):
    cell = stage.start("cell", [1, 2, 3])
    for cpu, order in zip(cell.cpus, ("spin", "sleep_masked", "exception_loop"), strict=True):
        cell[cpu].begin(order)
    stage.do("cell shutdown cell")
    assert all(cell[cpu].stands_still() for cpu in cell.cpus)
    cell.start()


def test_timer_and_device_interrupts_pass_the_monitor_by(stage):
    cell = stage.start_with_rtc("cell", [3])
    cell[3].call("acknowledge_at", RTC_CLEAR)
    cell[3].call("listen", RTC_SOURCE, True)
    before = cell.counters()
    for count in 1, 2, 3:
        ring_rtc(cell[3])
        wait_until(lambda count=count: cell[3].call("irqs_seen", RTC_SOURCE) == count)
    assert cell.counters() == before
    assert not root_reads(stage, RTC)


def test_a_spare_hart_takes_the_fence_of_the_cell_that_has_it(stage):
    cells = {
        cpu: stage.start(f"cell{cpu}", [cpu, 3], alone=True, records=[d.spares([3], 1)])
        for cpu in (1, 2)
    }
    assert cells[1][1].call("start_cpu", stage.harts[3]) == 0
    cells[1][3].call("load64", cells[1].ram)
    cells[1][3].post("sbi_error", HART_STOP)
    wait_until(lambda: cells[2][2].call("start_cpu", stage.harts[3]) == 0)
    assert cells[2][3].fault("load64", cells[1].ram)["cause"] == "unmapped"


def test_what_does_not_fit_is_named_as_the_checker_names_it(stage):
    system = replace(stage.port.system(), pmp_entries=8)
    stage.enable_instead(system)
    ranges = [stage.spare + n * 4 * d.MIB for n in range(3)]
    for flags, words in (0, "keeping Linux out takes 11"), (d.ROOTSHARED, "the cell needs 9"):
        regions = [d.Region(at, at, 3 * d.MIB, d.READ | flags) for at in ranges]
        path = stage.describe("cell", [3], regions)
        said = stage.refusal(f"cell create {path}")
        assert f"{words} entries of PMP and a hart has 8: there is none for 0x" in said
        _, found = stage.root.jailhouse("config", "check", "/tmp/system.cell", path)
        assert said.rpartition(".cell: ")[2].strip() in found
    stage.start("cell", [3])


def test_root_cannot_hand_out_m_mode(stage):
    path = stage.describe("cell", [3], [d.Region(MONITOR, MONITOR, d.PAGE, d.READ)])
    assert "only OpenSBI may touch" in stage.refusal(f"cell create {path}")
    stage.do("disable")
    for fields, words in (
        ({"pmp_entries": 17}, "the monitor can use 16"),
        ({"pmp_entries": 0}, "lack the H extension"),
        ({"console": replace(rv.UART, address=MONITOR)}, "debug_console"),
    ):
        stage.root.write_file("/tmp/system.cell", bytes(stage.port.system(**fields)).hex())
        assert words in stage.refusal("enable /tmp/system.cell")
    stage.enable()


@pytest.mark.parametrize(
    "options", [PMP_BOARD, pytest.param(PMP_WITHOUT_SSTC, marks=pytest.mark.once)]
)
def test_each_start_finds_the_entry_state(stage):
    cell = stage.create("cell", [3], reset_address=stage.root.actions["examine"])
    expected = {"sstatus": 2 << 32, "scounteren": 7, "stimecmp": 2**64 - 1}
    expected |= {"a0": stage.harts[3], "a2": cell.ram + d.MIB - d.PAGE}
    cell.load()
    for _ in range(2):
        lines = cell.examine(lambda: stage.do("cell start cell"))
        changed = {name: found for name, found, left in lines if left != found}
        assert changed.keys() >= {"others", "floats", "sscratch", "sie", "sip", "satp", "stvec"}
        assert {n: hex(found) for n, found in changed.items() if found != expected.get(n, 0)} == {}


def test_the_g_stage_needs_h(stage):
    path = stage.describe("cell", [3], flags=TRANSLATED)
    assert "lack the H extension" in stage.refusal(f"cell create {path}")
    assert "needs the H extension" in stage.refusal(f"cell run {INMATES}/hello.bin --g-stage")


@pytest.mark.once
@pytest.mark.parametrize("options", [PMP_WITH_H], ids=["h"])
def test_both_kinds_run_side_by_side(stage):
    fenced = stage.start("fenced", [1])
    cell = stage.start("translated", [2, 3], [d.device(RTC)], irqs=[RTC_SOURCE], flags=TRANSLATED)
    assert cell[2].call("load64", 0) == fenced[1].call("load64", fenced.ram) != 0
    assert fenced[1].call("read_hstatus") == 2 << 32

    cell[3].call("acknowledge_at", RTC_CLEAR)
    cell[3].call("listen", RTC_SOURCE, True)
    for count in 1, 2:
        ring_rtc(cell[2])
        cell[2].call("sbi_error", IPI, 0, -1)
        for irq in RTC_SOURCE, IPI_IRQ:
            wait_until(lambda irq=irq, count=count: cell[3].call("irqs_seen", irq) == count)
    assert cell[2].call("sbi_value", DBCN, 8, TABLE) == 8
    assert cell[2].call("sbi_error", DBCN, 8, MONITOR) == INVALID_PARAM

    assert not root_reads(stage, cell.ram)
    assert cell[2].fault("read_hstatus")["cause"] == "instruction"
    assert cell[3].fault("load64", MONITOR)["cause"] == "unmapped"
    cell.start()
    assert cell[2].fault("store64", fenced.ram)["cause"] == "unmapped"
    assert fenced[1].fault("load64", cell.ram)["cause"] == "unmapped"

    # Each hart then serves the other kind, and at last Linux.
    for name in "fenced", "translated":
        stage.do(f"cell destroy {name}")
    assert stage.start("fenced", [3])[3].fault("load64", MONITOR)["cause"] == "unmapped"
    assert stage.start("translated", [1], flags=TRANSLATED)[1].responds()


@pytest.mark.once
def test_the_commands_make_both_kinds(boot):
    with Shell(boot(**PMP_WITH_H)).restoring() as root:
        root.do("enable --auto --monitor")
        assert "or add --g-stage" in root.error("cell run parrot.bin -a 0x1000000")
        root.do(f"cell run {INMATES}/hello.bin --name fenced --detach")
        cell = boot_linux(root, "guest", "--g-stage --memory 128M --rng")
        assert cell.run("head -c 64 /dev/hwrng | wc -c").stdout == "64\n"
        assert "Hello from a cell!" in root.output("cell console fenced")
        flags = [root.json(f"cell show {name}")["flags"] for name in ("fenced", "guest")]
        assert ["G_STAGE" in each for each in flags] == [False, True]
