# SPDX-License-Identifier: GPL-2.0-only
"""What the SMMU and the shared ITS keep devices from, with puppets that drive QEMU's edu."""

from pathlib import Path

import pytest

from ci import descriptors as d
from ci import pci
from ci.bench.measure import build_module
from ci.descriptors import MIB, PAGE
from ci.system.puppet import SHARED_BASE, SPARE, Stage, wait_until

from .conftest import DEFAULTS

CONFIG = d.ECAM + pci.SEEN_AS * PAGE
DOORBELL = d.ITS + 0x10040
RAISE, SOURCE, DESTINATION, COUNT, COMMAND = 0x60, 0x80, 0x88, 0x90, 0x98
BUFFER, TO_MEMORY = 0x40000, 3
ISPENDR, ICPENDR = d.GICD + 0x200, d.GICD + 0x280
INT, MAPD, MAPC, MAPTI, DISCARD, VALID = 0x3, 0x8, 0x9, 0xA, 0xF, 1 << 63
CELLS_LPI = 0xF000
IDLE_PAGE = 0x401FF000
"""Linux's, but below its image, where it puts nothing."""
SCRATCH, MARK = 0x3000, 0x5A5A


class DmaStage(Stage):
    def enable(self):
        self.root.write_file("/tmp/smmu.cell", bytes(pci.SYSTEM).hex())
        self.do("enable /tmp/smmu.cell")

    def blocked(self, name):
        return self.show(name)["dma"]["blocked"]

    def command_its(self, *commands):
        words = ",".join(str(word) for each in commands for word in (*each, 0, 0, 0)[:4])
        self.machine.run(
            f"insmod /tmp/its.ko address={d.ITS} {words=!s} && rmmod its_module"
        ).check()


class Edu:
    """A puppet with such a device."""

    def __init__(self, stage, name, cpu, device, irq):
        self.bar, self.irq = pci.bar(stage.machine, device), irq
        self.cell = stage.start(
            name, [cpu], [d.device(self.bar, MIB)], **pci.edu_fields(device, irq)
        )
        self.cpu, self.id = self.cell[cpu], pci.bdf(device)
        for page in CONFIG, self.bar, d.GICD:
            self.cpu.call("map_page", page)
        self.cpu.call("store16", CONFIG + 4, 6)
        self.cpu.call("store16", CONFIG + 0x42, 1)

    def send(self, address, data):
        """A message is a write of four bytes, and takes no time."""
        self.cpu.call("store32", CONFIG + 0x44, address)
        self.cpu.call("store16", CONFIG + 0x4C, data)
        self.cpu.call("store32", self.bar + RAISE, 1)

    def copy(self, source, destination, command):
        for register, value in (
            (SOURCE, source),
            (DESTINATION, destination),
            (COUNT, 8),
            (COMMAND, command),
        ):
            self.cpu.call("store64", self.bar + register, value)
        wait_until(lambda: not self.cpu.call("load64", self.bar + COMMAND) & 1)

    def pending(self):
        return self.cpu.call("load32", ISPENDR + self.irq // 32 * 4) >> self.irq % 32

    def assert_only_its_own_message_comes(self):
        self.send(DOORBELL, self.irq + 1)
        wait_until(self.pending)
        assert self.pending() == 0b10
        self.cpu.call("store32", ICPENDR + self.irq // 32 * 4, 0b10 << self.irq % 32)


@pytest.fixture(scope="module")
def its_module():
    return build_module(DEFAULTS["arch"], Path(__file__).with_name("its_module"))


@pytest.fixture
def stage(boot):
    with DmaStage(boot(**pci.OPTIONS)) as stage:
        yield stage


@pytest.fixture
def first(stage):
    return Edu(stage, "first", 3, pci.EDU, 100)


@pytest.fixture
def second(stage):
    return Edu(stage, "second", 2, pci.OTHER_EDU, 104)


def test_a_device_reaches_its_cell_and_nothing_else(stage, first, second):
    first.send(SHARED_BASE + SCRATCH, MARK)
    assert stage.root.peek(first.cell.shared + SCRATCH, 1)[0] & 0xFFFF == MARK
    assert stage.blocked("first") == 0

    victims = [SPARE, second.cell.shared + SCRATCH]
    for address in victims:
        stage.root.poke(address, [1])
    second.cpu.call("store64", 0xF0000, 1)
    targets = [*victims, second.cell.ram + 0xF0000, d.HYPERVISOR_RAM, d.SMMU + 0x20, d.GICD, d.ITS]
    for count, address in enumerate([*targets, second.bar + RAISE], 1):
        first.send(address, MARK)
        assert stage.blocked("first") == count
    assert [stage.root.peek(address, 1) for address in victims] == [[1], [1]]
    assert second.cpu.call("load64", 0xF0000) == 1
    assert (stage.blocked("second"), stage.blocked("0"), first.cell.state) == (0, 0, "running")


def test_it_reads_nothing_of_others_and_that_is_on_record(stage, first):
    stage.root.poke(SPARE, [MARK])
    first.copy(SPARE, BUFFER, 1)
    first.copy(BUFFER, 0xF0000, TO_MEMORY)
    assert first.cpu.call("load64", 0xF0000) != MARK
    fault = first.cell.show()["last_fault"]
    assert [fault[key] for key in ("cause", "access", "address", "stream")] == [
        "dma",
        "read",
        SPARE,
        first.id,
    ]


def test_roots_device_loses_the_memory_that_a_cell_gets(stage):
    path, bar = f"{pci.DEVICES}/{pci.OTHER_EDU}", pci.bar(stage.machine, pci.OTHER_EDU)
    master = f"printf '\\6' | dd of={path}/config bs=1 seek=4 conv=notrunc"
    stage.machine.run(f"echo 1 >{path}/enable; {master}").check()

    def copy(source, destination, command):
        stage.root.poke(bar + SOURCE, [source, destination, 8, command])
        wait_until(lambda: not stage.root.peek(bar + COMMAND, 1)[0] & 1)

    target = d.CELL_RAM + 3 * 16 * MIB + 0xF0000
    stage.root.poke(SPARE, [MARK])
    copy(SPARE, BUFFER, 1)
    copy(BUFFER, target, TO_MEMORY)
    assert stage.root.peek(target, 1) == [MARK]

    cpu = stage.start("cell", [3])[3]
    cpu.call("store64", 0xF0000, 1)
    copy(BUFFER, target, TO_MEMORY)
    assert (cpu.call("load64", 0xF0000), stage.blocked("0") > 0) == (1, True)
    stage.do("cell destroy cell")
    copy(BUFFER, target, TO_MEMORY)
    assert stage.root.peek(target, 1) == [MARK]
    stage.machine.run(f"echo 0 >{path}/enable").check()


def test_a_device_comes_back_unable_to_do_what_the_cell_has_told_it(stage, first):
    stage.do("cell destroy first")
    config = stage.machine.get(f"{pci.DEVICES}/{pci.EDU}/config")
    assert (config[:2], config[4] & 4, config[0x42] & 1) == (b"\x34\x12", 0, 0)


def test_a_message_raises_only_its_cells_interrupts(first, second):
    for event in second.irq, first.irq - 1, 0, 0xFFFF:
        first.send(DOORBELL, event)
    first.assert_only_its_own_message_comes()
    second.assert_only_its_own_message_comes()


@pytest.mark.parametrize("address", [DOORBELL, d.ITS + 0x88, d.SMMU + 0x20, d.REAL_ECAM + 0x10004])
def test_a_cells_cpu_reaches_no_register_of_theirs(first, address):
    first.cpu.call("map_page", address & -PAGE)
    assert first.cpu.fault("store32", address, 0)["cause"] == "unmapped"


ATTACKS = {
    "raises it": lambda edu: [(INT | edu.id << 32, edu.irq)],
    "discards it": lambda edu: [(DISCARD | edu.id << 32, edu.irq + 1)],
    "unmaps the device": lambda edu: [(MAPD | edu.id << 32,)],
    "unmaps the collection": lambda edu: [(MAPC, 0, 4 + 3)],
    "borrows its LPI": lambda edu: [
        (MAPD | 0xF0 << 32, 0, VALID | IDLE_PAGE),
        (MAPTI | 0xF0 << 32, CELLS_LPI << 32, 0),
        (INT | 0xF0 << 32,),
        (MAPD | 0xF0 << 32,),
    ],
    "puts a table into the cell": lambda edu: [
        (MAPD | 0xF0 << 32, 0, VALID | edu.cell.ram + 0xF0000),
        (MAPTI | 0xF0 << 32, 0x3000 << 32, 0),
        (MAPD | 0xF0 << 32,),
    ],
}


@pytest.mark.parametrize("attack", ATTACKS)
def test_roots_commands_do_not_reach_a_cell(stage, first, its_module, attack):
    stage.machine.put("/tmp/its.ko", its_module)
    first.cpu.call("store64", 0xF0000, 0)
    stage.command_its(*ATTACKS[attack](first))
    first.assert_only_its_own_message_comes()
    assert first.cpu.call("load64", 0xF0000) == 0
    assert "reaches beyond the cell, and is dropped" in stage.output("console")
