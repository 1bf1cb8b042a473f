# SPDX-License-Identifier: GPL-2.0-only
"""RAM that the driver takes from Linux, on a machine that has none set aside."""

from dataclasses import replace
from pathlib import Path

import pytest

from ci.bench.measure import build_module
from ci.descriptors import MIB, PAGE, Record, System
from ci.descriptors import ram as cell_ram
from ci.harness import INMATES, Machine
from ci.harness.arch import DEFAULT_KERNEL, find_arch
from ci.ports import RISCV, ports_with

from .conftest import DEFAULTS
from .driver_rig import OK, Rig, wait_until
from .remote import Python

pytestmark = [pytest.mark.usefixtures("port"), pytest.mark.once]

PRELUDE = """
import io, os
from elftools.elf.elffile import ELFFile
from pyjailhouse import sysfs
from pyjailhouse.driver import Driver

def meminfo(name):
    return next(int(line.split()[1]) << 10 for line in open("/proc/meminfo") if name in line)

def free():
    # MemFree leaves out the pages that wait in per-CPU lists.
    waiting = [int(line.split()[1]) for line in open("/proc/zoneinfo") if " count:" in line]
    return meminfo("MemFree") + sum(waiting) * 4096

def kcore(address):
    with open("/proc/kcore", "rb", buffering=0) as core:
        for segment in (s.header for s in ELFFile(io.BytesIO(core.read(0x4000))).iter_segments()):
            if 0 <= address - segment.p_paddr < segment.p_memsz:
                return os.pread(core.fileno(), 8, segment.p_offset + address - segment.p_paddr)

driver = Driver().__enter__()
"""
ALL_RAM = {"arm64": "mem=2G", "x86": "", "riscv": "mem=2G"}
"""Kernel parameters. Nothing undoes a memmap=, so the PC keeps some RAM aside."""
REFUSED_BY_FIRMWARE = {
    "arm64": ({"gicd_base": 0x09000000}, "distributor"),
    "x86": ({"apic_mode": 1}, "apic_mode"),
    "riscv": ({"root": RISCV.with_root(records=[Record(999)]).root}, "has type 999"),
}
"""Fields of a system config, and a word of the refusal."""
REOPEN = "driver.__exit__(); driver = Driver().__enter__()"


class Board:
    def __init__(self, machine: Machine) -> None:
        self.machine, self.rig, self.python = machine, Rig(machine), Python(machine)
        self.python(PRELUDE)
        self.total = self.meminfo("MemTotal")

    def meminfo(self, name: str) -> int:
        return self.python(f"meminfo({name!r})")

    def take(self, size: int) -> int:
        return self.python(f"driver.take_ram({size})")

    def enable(self, start: int, system: System | None = None) -> None:
        system = system_at(start, system or self.rig.port.system())
        self.python(f"driver.enable({bytes(system)})")

    def assert_all_is_back(self) -> None:
        assert self.rig.sysfs("taken_ram") == ""
        assert self.rig.snapshot()["iomem"] == []
        assert self.meminfo("MemTotal") == self.total
        self.rig.assert_kernel_is_well()


def system_at(start: int, system: System) -> System:
    """Root lists all RAM."""
    first = RISCV.at(0x40000000) if system.architecture == RISCV.number else 0x40000000
    regions = [
        replace(region, size=0x40000000) if region.phys_start == first else region
        for region in system.root.regions
    ]
    root = replace(system.root, regions=regions)
    return replace(system, hypervisor_start=start, hypervisor_size=4 * MIB, root=root)


@pytest.fixture(scope="module")
def board(port):
    with Machine(append=ALL_RAM[port.name], **DEFAULTS) as machine:
        yield Board(machine)


def run_a_cell(board: Board) -> None:
    rig, port, size = board.rig, board.rig.port, 128 * MIB
    free = board.python("free()")
    start = board.take(size)
    assert start % (2 * MIB) == 0
    assert board.python("sysfs.taken_ram()") == [(start, size)]
    assert rig.sysfs("taken_ram") == f"{start:#x}-{start + size - 1:#x}\n"
    assert board.meminfo("MemTotal") == board.total - size - PAGE
    assert board.python("free()") == pytest.approx(free - size, abs=16 * MIB)

    board.enable(start)
    board.python(REOPEN)
    assert [line.strip() for line in rig.snapshot()["iomem"]] == [
        f"{start:x}-{start + size - 1:x} : Jailhouse RAM",
        f"{start:x}-{start + 4 * MIB - 1:x} : Jailhouse hypervisor",
    ]
    assert "already enabled" in board.python.error(f"driver.take_ram({size})")
    for outside in start - PAGE, start + size:
        if ALL_RAM[port.name] or outside not in board.machine.hardware.free_memory:
            assert rig.create(port.cell(regions=[cell_ram(outside, PAGE)])) == "EBUSY"
    top = start + size - MIB
    rig.run_cell(
        port.cell(regions=[cell_ram(top), port.comm]), rig.code.printer("from Linux's RAM\n")
    )
    board.machine.uart.wait_for("from Linux's RAM")
    assert [board.python(f"kcore({address})") for address in (start, top)] == [bytes(8)] * 2

    board.machine.run("jailhouse disable --keep-memory").check()
    board.assert_all_is_back()
    assert board.python("free()") == pytest.approx(free, abs=16 * MIB)


def test_cell_in_taken_ram(board):
    run_a_cell(board)


def test_enable_erases_what_was_there(board, port):
    """Debian's kernel zeroes what it allocates, so a refused enable leaves a firmware there."""
    start = board.take(8 * MIB)
    fields, word = REFUSED_BY_FIRMWARE[port.name]
    refused = system_at(start, port.system(**fields))
    assert word in board.python.error(f"driver.enable({bytes(refused)})")
    board.enable(start + 4 * MIB)
    checker = board.rig.code.zero_checker(PAGE, 4 * MIB)
    board.rig.run_cell(port.cell(regions=[cell_ram(start, 4 * MIB)]), checker)
    wait_until(lambda: board.rig.cell_log("inmate-demo"), "the cell has printed")
    assert board.rig.cell_log("inmate-demo") == b"0"
    assert board.rig.disable() == OK
    board.assert_all_is_back()


@pytest.mark.only(("arm64", "riscv"), "the PC keeps some aside")
def test_hardware_check_finds_none_set_aside(board):
    table = board.machine.run("jailhouse hardware check").check().stdout
    assert f"{'RAM set aside':32}missing (optional)\n" in table


def test_link_in_a_second_piece(board, port):
    start, link = board.take(6 * MIB), replace(port.link, address=board.take(2 * MIB))
    root = port.linked_system.root
    regions = [*root.regions[5:], *link.regions(0)]
    devices = [replace(device, regions_start=len(regions) - 5) for device in root.pci_devices]
    root = replace(root, regions=regions, pci_devices=devices)
    board.enable(start, replace(port.linked_system, root=root))
    cell = replace(
        port.peer_cell(), regions=[*link.regions(1), cell_ram(start + 4 * MIB), port.comm]
    )
    board.rig.run_cell(port.placed(cell), board.machine.get(f"{INMATES}/ivshmem-demo.bin"))
    board.machine.run("modprobe uio_ivshmem").check()
    board.python("from pyjailhouse.ivshmem import Link; link = Link()")
    assert board.python("link.send(b'ping', 60); link.receive(60)") == b"ping"
    assert board.rig.disable() == OK
    board.assert_all_is_back()


def test_pieces_stay_with_their_file_until_it_enables(board, port):
    other = Python(board.machine)
    other("from pyjailhouse.driver import Driver; driver = Driver().__enter__()")
    theirs, ours = other(f"driver.take_ram({4 * MIB})"), board.take(4 * MIB)
    assert "is not reserved" in board.python.error(
        f"driver.enable({bytes(system_at(theirs, port.system()))})"
    )
    assert len(board.python("sysfs.taken_ram()")) == 2
    board.enable(ours)
    assert board.python("sysfs.taken_ram()") == [(ours, 4 * MIB)]
    assert board.rig.create(port.cell(regions=[cell_ram(theirs)])) == "EBUSY"
    other.kill()
    assert board.rig.disable() == OK
    board.assert_all_is_back()


def test_refusals(board):
    for size in 0, PAGE, 3 * MIB:
        assert "must be a multiple of 0x200000" in board.python.error(f"driver.take_ram({size})")
    for size in board.meminfo("MemAvailable") & -2 * MIB, 1 << 40, 1 << 70:
        assert "Linux cannot spare" in board.python.error(f"driver.take_ram({size})")
    board.assert_all_is_back()

    starts = sorted(board.take(2 * MIB) for _ in range(8))
    assert board.python("sysfs.taken_ram()") == [(start, 2 * MIB) for start in starts]
    assert "8 pieces of RAM have been taken" in board.python.error(f"driver.take_ram({2 * MIB})")
    board.python(REOPEN)
    board.assert_all_is_back()


@pytest.fixture(scope="module")
def stale_entries(port):
    return build_module(port.name, Path(__file__).with_name("stale_entries"))


@pytest.mark.parametrize(("offset", "is_listed"), [(2 * MIB - PAGE, False), (PAGE, True)])
def test_piece_among_stale_entries(board, stale_entries, offset, is_listed):
    """Wherever Linux finds room, such entries lie across the piece's edges, or inside it."""
    machine = board.machine
    machine.put("/tmp/stale.ko", stale_entries)
    machine.run(f"insmod /tmp/stale.ko offset={offset}").check()
    try:
        before = machine.get("/proc/iomem")
        start = board.take(8 * MIB)
        assert f"{start + offset:x}-{start + offset + 2 * PAGE - 1:x} : stale" in before.decode()
        board.enable(start)
        assert board.python("sysfs.taken_ram()") == [(start, 8 * MIB)]
        assert (b"Jailhouse RAM" in machine.get("/proc/iomem")) == is_listed
        assert board.rig.disable() == OK
        board.assert_all_is_back()
        assert machine.get("/proc/iomem") == before
    finally:
        machine.run("rmmod stale_entries").check()


@pytest.mark.only(ports_with("6.1"), "RISC-V has one kernel")
@pytest.mark.parametrize("kernel", sorted(find_arch("arm64").kernels.keys() - {DEFAULT_KERNEL}))
@pytest.mark.thorough
def test_other_kernels(kernel, port):
    with Machine(arch=port.name, append=ALL_RAM[port.name], kernel=kernel) as machine:
        run_a_cell(Board(machine))
