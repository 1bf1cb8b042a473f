# SPDX-License-Identifier: GPL-2.0-only
"""What the IOMMU and the filter of messages keep devices from. Puppets drive QEMU's edu."""

import pytest

from ci import descriptors as d
from ci import pci
from ci import riscv_descriptors as rv
from ci.descriptors import MIB, PAGE
from ci.system.puppet import wait_until

from .rig import HartStage, file_of, take_pending

pytestmark = pytest.mark.once

CONFIG = rv.ECAM + pci.SEEN_AS * PAGE
RAISE, SOURCE, DESTINATION, COUNT, COMMAND = 0x60, 0x80, 0x88, 0x90, 0x98
BUFFER, FROM_MEMORY, TO_MEMORY = 0x40000, 1, 3
FOR_DMA = d.READ | d.WRITE | d.DMA | d.ROOTSHARED
OWN, PRIVATE, MARK, SOME_ID = 0x300000, 0xF0000, 0x5A5A, 100
WITHOUT_IOMMU = rv.SYSTEMS["virt-aia"]


class DmaStage(HartStage):
    def enable(self):
        self.root.write_file("/tmp/iommu.cell", bytes(pci.RISCV_SYSTEM).hex())
        self.do("enable /tmp/iommu.cell")

    def blocked(self, name):
        return self.show(name)["dma"]["blocked"]


class Edu:
    """A puppet with such a device."""

    def __init__(self, stage, name, cpu, device, **changes):
        self.bar, self.hart = pci.bar(stage.machine, device), stage.harts[cpu]
        fields = pci.riscv_edu_fields(device) | changes
        self.page = stage.ram_for([cpu]) + 12 * MIB
        regions = [d.device(self.bar, MIB), d.Region(self.page, OWN, PAGE, FOR_DMA)]
        self.cell = stage.start(name, [cpu], regions, **fields)
        self.cpu = self.cell[cpu]
        self.cpu.call("store16", CONFIG + 4, 6)

    def send(self, address, data):
        self.cpu.call("store32", CONFIG + 0x44, address)
        self.cpu.call("store16", CONFIG + 0x4C, data)
        self.cpu.call("store16", CONFIG + 0x42, 1)
        self.cpu.call("store32", self.bar + RAISE, 1)

    def copy(self, source, destination, command):
        for register, value in (SOURCE, source), (DESTINATION, destination), (COUNT, 4):
            self.cpu.call("store64", self.bar + register, value)
        self.cpu.call("store64", self.bar + COMMAND, command)
        wait_until(lambda: not self.cpu.call("load64", self.bar + COMMAND) & 1)

    def fill_buffer(self, value):
        self.cell.stage.root.poke(self.page, [value])
        self.copy(OWN, BUFFER, FROM_MEMORY)

    def write(self, address):
        self.copy(BUFFER, address, TO_MEMORY)


BEHIND_PMP = [pytest.mark.pmp, pytest.mark.not_behind_pmp("DMA is not confined")]


@pytest.fixture(params=["h", pytest.param("pmp", marks=BEHIND_PMP)])
def machine(boot):
    return boot(**pci.RISCV_OPTIONS)


@pytest.fixture
def stage(machine):
    with DmaStage(machine) as stage:
        yield stage


@pytest.fixture
def first(stage):
    return Edu(stage, "first", 3, pci.EDU)


@pytest.fixture
def second(stage):
    return Edu(stage, "second", 2, pci.OTHER_EDU)


def test_a_device_reaches_its_cell_and_nothing_else(stage, first, second):
    """The last target is the cell's, in a region without JAILHOUSE_MEM_DMA."""
    first.fill_buffer(MARK)
    first.write(OWN + 8)
    assert stage.root.peek(first.page + 8, 1)[0] & 0xFFFF == MARK
    assert stage.blocked("first") == 0

    victims = [stage.spare, second.page]
    for address in victims:
        stage.root.poke(address, [1])
    second.cpu.call("store64", PRIVATE, 1)
    targets = [*victims, second.cell.ram + PRIVATE, rv.HYPERVISOR_RAM, rv.IOMMU + 0x10, rv.APLIC]
    for count, address in enumerate([*targets, second.bar + RAISE, PRIVATE], 1):
        first.write(address)
        assert stage.blocked("first") == count
    assert [stage.root.peek(address, 1) for address in victims] == [[1], [1]]
    assert second.cpu.call("load64", PRIVATE) == 1
    assert (stage.blocked("second"), stage.blocked("0"), first.cell.state) == (0, 0, "running")


def test_it_reads_nothing_of_others_and_that_is_on_record(stage, first):
    stage.root.poke(stage.spare, [MARK])
    first.fill_buffer(1)
    first.copy(stage.spare, BUFFER, FROM_MEMORY)
    fault = first.cell.show()["last_fault"]
    facts = [fault[key] for key in ("cause", "access", "address", "stream")]
    assert facts == ["dma", "read", stage.spare, pci.bdf(pci.EDU)]
    stage.root.poke(first.page, [0])
    first.write(OWN)
    assert stage.root.peek(first.page, 1) != [MARK]


def test_its_writes_interrupt_only_its_own_harts(stage, first, second):
    first.fill_buffer(SOME_ID)
    for count, address in enumerate([file_of(second.hart), file_of(second.hart) + PAGE], 1):
        first.write(address)
        assert stage.blocked("first") == count
    assert take_pending(second.cpu) == set()
    before = first.cell.counters()[3]["total"]
    first.write(file_of(first.hart))
    assert take_pending(first.cpu) == {SOME_ID}
    assert first.cell.counters()[3]["total"] == before


@pytest.mark.parametrize("has_iommu", [True, False])
def test_a_message_reaches_only_its_own_harts(stage, has_iommu):
    if not has_iommu:
        stage.enable_instead(WITHOUT_IOMMU)
    victim = stage.start("victim", [2])
    edu = Edu(stage, "intruder", 3, pci.EDU, **{} if has_iommu else {"streams": ()})
    stage.root.poke(stage.spare, [1])
    for address in file_of(stage.harts[2]), file_of(stage.harts[2]) + PAGE, stage.spare:
        edu.send(address, SOME_ID)
    assert (take_pending(victim[2]), stage.root.peek(stage.spare, 1)) == (set(), [1])
    edu.send(file_of(edu.hart), SOME_ID + 1)
    assert take_pending(edu.cpu) == {SOME_ID + 1}
    assert edu.cell.counters()[3]["virt_irq"] == 0


def test_roots_device_loses_the_memory_and_the_hart_that_a_cell_gets(stage):
    path, bar = f"{pci.DEVICES}/{pci.OTHER_EDU}", pci.bar(stage.machine, pci.OTHER_EDU)
    master = f"printf '\\6' | dd of={path}/config bs=1 seek=4 conv=notrunc"
    stage.machine.run(f"echo 1 >{path}/enable; {master}").check()

    def copy(source, destination, command):
        for index, value in enumerate([source, destination, 4, command]):
            stage.devmem(bar + SOURCE + 8 * index, 64, value)
        wait_until(lambda: not stage.devmem(bar + COMMAND, 64) & 1)

    target = stage.ram_for([3]) + PRIVATE
    stage.root.poke(stage.spare, [SOME_ID])
    stage.root.poke(target, [0])
    copy(stage.spare, BUFFER, FROM_MEMORY)
    copy(BUFFER, target, TO_MEMORY)
    assert stage.root.peek(target, 1) == [SOME_ID]

    cpu = stage.start("cell", [3])[3]
    cpu.call("store64", PRIVATE, 1)
    for address in target, file_of(stage.harts[3]), file_of(stage.harts[3]) + PAGE:
        copy(BUFFER, address, TO_MEMORY)
    assert (cpu.call("load64", PRIVATE), take_pending(cpu), stage.blocked("0")) == (1, set(), 3)
    stage.do("cell destroy cell")
    copy(BUFFER, target, TO_MEMORY)
    assert stage.root.peek(target, 1) == [SOME_ID]
    stage.machine.run(f"echo 0 >{path}/enable").check()


def test_a_device_comes_back_unable_to_do_what_the_cell_has_told_it(stage, first):
    first.send(file_of(first.hart), SOME_ID)
    stage.do("cell destroy first")
    config = stage.machine.get(f"{pci.DEVICES}/{pci.EDU}/config")
    assert (config[:2], config[4] & 4, config[0x42] & 1) == (b"\x34\x12", 0, 0)


@pytest.mark.parametrize("has_iommu", [True, False])
def test_roots_disk_keeps_its_messages(machine, has_iommu):
    """Without an IOMMU, they go to the files of HS-mode, and the hypervisor passes them on."""
    machine.run("modprobe nvme").check()
    disk = pci.block_device(machine, pci.ROOTS_DISK)
    read = f"dd if={disk} of=/dev/null bs=4k count=20 iflag=direct"
    on_each_cpu = f"for n in 0 1 2 3; do taskset -c $n {read} || exit; done"
    reader = machine.start(f"while [ ! -e /tmp/enough ]; do {read} || exit; done; rm /tmp/enough")
    with (DmaStage if has_iommu else HartStage)(machine) as stage:
        machine.run(on_each_cpu, 25).check()
        stage.start("cell", [0, 1])
        stage.do("cell destroy cell")
        machine.run(on_each_cpu, 25).check()
        passed_on = stage.root.read_file(
            "/sys/devices/jailhouse/cells/0/statistics/vmexits_virt_irq"
        )
        assert (passed_on == "0") == has_iommu
    machine.run(f"touch /tmp/enough; {on_each_cpu}", 25).check()
    reader.wait(25).check()
    assert "timeout" not in machine.run("dmesg | grep 'nvme.*QID'").stdout
