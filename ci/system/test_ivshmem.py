# SPDX-License-Identifier: GPL-2.0-only
"""ivshmem between root, with the UIO driver and the Python package, and bare-metal cells."""

from dataclasses import replace

import pytest

from ci import riscv_descriptors as rv
from ci.descriptors import (
    ECAM,
    LINK,
    LINKED_SYSTEM,
    MIB,
    PAGE,
    PC_ECAM,
    PciDevice,
)
from ci.harness import INMATES
from ci.harness.arch import ARCHES, DEFAULT_ARCH, DEFAULT_KERNEL
from ci.ports import ports_with
from ci.system.puppet import Stage, wait_until
from ci.system.remote import Python

pytestmark = pytest.mark.usefixtures("port")

DEMO = "ivshmem-demo"
DEVICES = "grep -l 0x110a /sys/bus/pci/devices/*/vendor | cut -d/ -f6"
ADDRESSES = {"arm64": "0001:00:00.0", "x86": "0000:00:0e.0", "riscv": "0001:00:00.0"}
"""Of root's device."""
PLACES = {
    "arm64": (ECAM, ECAM + MIB),
    "x86": (PC_ECAM + 0x70 * PAGE, 0xFF000000),
    "riscv": (rv.ECAM, rv.ECAM + MIB),
}
"""Of a cell's device: its configuration space, and room for its registers."""
INTX = {
    "arm64": {"irqs": [144], "vpci_irq_base": 144 - 32},
    "x86": {},
    "riscv": {"irqs": [80], "vpci_irq_base": 80},
}
"""Fields of such a cell."""
THIRD_PEER = {"arm64": {"irq": 140}, "x86": {}}
DOORBELL, STATE = 0xC, 0x10
KERNELS = [
    pytest.param(
        kernel,
        marks=[
            pytest.mark.only(ports_with(kernel), "the ports that have it"),
            *[pytest.mark.once] * (kernel != DEFAULT_KERNEL),
        ],
    )
    for kernel in ARCHES[DEFAULT_ARCH].kernels
]
TAINTED_BY_OOPS_OR_WARNING = 1 << 7 | 1 << 9

PRELUDE = """
import mmap, random
from pyjailhouse.ivshmem import Device, Link

def echoes(link, count):
    sizes = [0, 1, 5, 64, 1000, 4097, link.max_size]
    for size in (sizes * count)[:count]:
        message = random.Random(size).randbytes(size)
        link.send(message, 60)
        if link.receive(60) != message:
            return False
    return True
"""


def root_python(machine):
    machine.run("modprobe uio_ivshmem").check()
    python = Python(machine)
    python(PRELUDE)
    return python


def finish(python, machine):
    python.kill()
    machine.run("rmmod uio_ivshmem").check()
    taint = int(machine.run("cat /proc/sys/kernel/tainted").stdout)
    assert not taint & TAINTED_BY_OOPS_OR_WARNING, machine.kernel_log


@pytest.fixture
def python(stage):
    python = root_python(stage.machine)
    yield python
    finish(python, stage.machine)


def start_echo(stage, cell=None):
    cell = cell or stage.port.peer_cell()
    stage.root.write_file("/tmp/echo.cell", bytes(cell).hex())
    stage.do("cell create /tmp/echo.cell")
    stage.do(f"cell load {cell.name} {INMATES}/ivshmem-demo.bin")
    stage.do(f"cell start {cell.name}")


def start_puppet(stage):
    """As peer 1, with its registers in place."""
    link, (config, registers) = stage.port.link, PLACES[stage.port.name]
    intx = INTX[stage.port.name]
    devices = [link.device(1, regions_start=3)]
    cell = stage.start("puppet", [2], link.regions(1), pci_devices=devices, **intx)
    for address in config, registers:
        cell[2].call("map_page", address)
    cell[2].call("store32", config + 0x10, registers)
    cell[2].call("store16", config + 0x04, 2)
    return cell


def test_the_shipped_configs_are_those_of_the_tests(boot, port):
    assert boot().get(port.config()) == bytes(port.linked_system)
    assert boot().get(port.config(DEMO)) == bytes(port.peer_cell())


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.thorough
def test_messages_and_the_bridge_on_each_kernel(boot, port, kernel):
    machine = boot() if kernel == DEFAULT_KERNEL else boot(kernel=kernel)
    python = root_python(machine)
    for _ in range(2):
        with Stage(machine) as stage:
            assert machine.run(DEVICES).stdout == f"{ADDRESSES[port.name]}\n"
            start_echo(stage)
            python("link = Link(); link.wait_for_peer(60)")
            assert python("echoes(link, 30), link.errors") == (True, 0)

        # It was open when the hypervisor went.
        assert machine.run(DEVICES).stdout == ""
        assert "is gone: the hypervisor was disabled" in python.error(
            "link.send(b'own'); link.receive(60)"
        )
        python("link.close()")
    assert "no ivshmem device; enable the hypervisor" in python.error("Link()")
    finish(python, machine)


@pytest.mark.only("arm64", "a PC needs no virtual bus")
def test_the_bus_where_jailhouses_configs_have_it(stage, python):
    stage.enable_instead(replace(LINKED_SYSTEM, pci_mmconfig_base=0x08E00000, pci_domain=0xFFFF))
    start_echo(stage)
    assert python("echoes(Link(), 7)")


@pytest.mark.only("arm64", "on a PC, all the others are")
def test_on_the_machines_own_bus(stage, python, port):
    def system(bdf, left_out=0x10000000):
        device = replace(LINK.device(0), bdf=bdf, domain=0)
        regions = [each for each in LINKED_SYSTEM.root.regions if each.phys_start != left_out]
        root = replace(LINKED_SYSTEM.root, regions=regions, pci_devices=[device], vpci_irq_base=3)
        bus = {"pci_mmconfig_base": 0x4010000000, "pci_mmconfig_end_bus": 0xFF}
        return replace(LINKED_SYSTEM, root=root, pci_is_virtual=0, pci_domain=0, **bus)

    stage.enable_instead(system(0x80, left_out=None))
    assert '"dmesg"' in python.error("Link()")
    assert "take that out of the cell's regions" in stage.machine.run("dmesg | tail").stdout

    stage.enable_instead(system(0x80))
    assert stage.machine.run(DEVICES).stdout == "0000:00:10.0\n"
    start_echo(stage, replace(port.peer_cell(), pci_devices=[replace(LINK.device(1), bdf=0x80)]))
    assert python("link = Link('00:10.0'); echoes(link, 7)")

    stage.do("disable")
    assert stage.machine.run(DEVICES).stdout == ""
    stage.root.write_file("/tmp/system.cell", bytes(system(0)).hex())
    assert "where the machine has a real device" in stage.refusal("enable /tmp/system.cell")
    stage.enable()


@pytest.mark.once
@pytest.mark.only("x86", "for arm64, the test above has it")
def test_the_place_of_a_real_device(stage, port):
    devices = [replace(port.link.device(0, vectors=16), bdf=0)]
    stage.do("disable")
    stage.root.write_file("/tmp/system.cell", bytes(port.with_root(pci_devices=devices)).hex())
    assert "where the machine has a real device" in stage.refusal("enable /tmp/system.cell")
    stage.enable()


@pytest.mark.only(tuple(THIRD_PEER), "a PLIC takes no messages")
def test_a_third_peer_with_msix(stage, python, port):
    start_echo(stage)
    start_echo(stage, port.peer_cell(2, cpu=2, vectors=2, **THIRD_PEER[port.name]))
    for peer in 2, 1, 2:
        assert python(f"with Link(peer={peer}) as link: good = echoes(link, 7)\ngood")


@pytest.mark.once
def test_a_peer_that_comes_goes_and_is_replaced(stage, python):
    python("link = Link(); link.send(b'early')")
    assert "has sent nothing within 0.1 s; see whether" in python.error("link.receive(0.1)")
    start_echo(stage)
    assert python("link.receive(60), link.peer_is_there()") == (b"early", True)

    stage.do(f"cell shutdown {DEMO}")
    assert not python("link.send(b'meanwhile'); link.peer_is_there()")
    stage.do(f"cell start {DEMO}")
    assert python("link.receive(60)") == b"meanwhile"

    stage.do(f"cell destroy {DEMO}")
    assert not python("link.send(bytes(link.max_size)); link.peer_is_there()")
    assert "has made no room" in python.error("link.send(b'more', 0)")
    start_echo(stage)
    assert python("link.receive(60) == bytes(link.max_size) and echoes(link, 7)")


@pytest.mark.once
def test_the_cell_learns_of_a_program_that_is_killed(stage, python):
    start_echo(stage)
    doomed = root_python(stage.machine)
    assert doomed("link = Link(); echoes(link, 1)")
    assert "already has a Link" in python.error("Link()")
    wait_until(lambda: "Peer 0 has come" in stage.output(f"cell console {DEMO}"))
    doomed.kill()
    wait_until(lambda: "Peer 0 has gone" in stage.output(f"cell console {DEMO}"))
    assert python("echoes(Link(), 7)")


@pytest.mark.once
def test_the_state_table_starts_clean(stage, python, port):
    stage.do("disable")
    stage.root.fill(port.link.address, port.link.output(port.link.peers) - port.link.address, 0xA5)
    stage.enable()
    python("device = Device()")
    assert python("[device.state(peer) for peer in range(1024)]") == [0] * 1024
    assert python("device.common[0]") == 0xA5
    start_echo(stage)
    assert python("echoes(Link(), 7)")


def test_states_doorbells_and_a_crash(stage, python, port):
    def was_rung(action, *args):
        python("device.arm()")
        cell[2].call(action, *args)
        return python("device.wait(60)")

    python("device = Device()")
    cell, registers = start_puppet(stage), PLACES[port.name][1]
    assert was_rung("store32", registers + STATE, 7) and python("device.state(1)") == 7
    assert was_rung("store32", registers + DOORBELL, 0)

    # One-shot: a peer interrupts root no more often than root asks for.
    cell[2].call("store32", registers + DOORBELL, 0)
    python("device.arm()")
    cell[2].call("store32", registers + DOORBELL, 2 << 16)
    assert not python("device.wait(0.2)")

    cell[2].fault("load32", 0x40000000)
    assert python("device.wait(60), device.state(1)") == (True, 0)


def test_a_cell_writes_only_its_own_sections(stage, python, port):
    python("device = Device(); device.output[0] = 1; device.common[0] = 2")
    cell = start_puppet(stage)
    common = port.link.address + PAGE
    assert [cell[2].call("load8", at) for at in (port.link.output(0), common)] == [1, 2]
    cell[2].call("store8", port.link.output(1), 3)
    cell[2].call("store8", common, 4)
    assert python("device.input(1)[0], device.common[0]") == (3, 4)

    for address in (
        port.link.address,
        port.link.output(0),
        port.link.output(1) - 1,
        port.link.output(2),
    ):
        assert cell[2].fault("store8", address, 9)["cause"] == "permission"
        cell.start()
    assert python("device.output[0], device.state(0)") == (1, 0)


@pytest.mark.once
def test_a_program_cannot_map_for_writing_what_root_may_only_read(python):
    python("device = Device()")
    for index in 1, 3:
        mapping = f"mmap.mmap(device.fileno(), {PAGE}, offset={index * PAGE})"
        assert python.error(mapping).startswith("PermissionError")


@pytest.mark.once
def test_a_hostile_cell_and_its_honest_successor(stage, python, port):
    python("link = Link()")
    cell = start_puppet(stage)
    cell[2].call("store64", port.link.output(1) + 24, 0)
    for head, base, length in (100, 0, 5000), (1 << 63, 200, 4), (1 << 20, 300, 0xFFFFFFFF):
        cell[2].call("store32", port.link.output(1) + 128 + base, length)
        cell[2].call("store64", port.link.output(1) + 8, base)
        cell[2].call("store64", port.link.output(1), head)
        assert python.error("link.receive(0)").startswith("TimeoutError")
    assert python("link.errors") == 3
    stage.do("cell destroy puppet")
    start_echo(stage)
    assert python("link.wait_for_peer(60); echoes(link, 7)")


@pytest.mark.once
def test_mistakes_are_named(stage, python, port):
    assert f"choose from: {ADDRESSES[port.name]}" in python.error("Link(1)")
    assert "no other peer 0; it has [1, 2]" in python.error("Link(peer=0)")
    assert "use text.encode()" in python.error("with Link() as link: link.send('text')")
    stage.machine.run("rmmod uio_ivshmem").check()
    assert 'load it with "modprobe uio_ivshmem"' in python.error("Link()")
    stage.machine.run("modprobe uio_ivshmem").check()

    taken = f'is peer 0 of the link with bdf {port.link.bdf:#x}, and so is cell "{port.root_name}"'
    refusals = {
        taken: port.link.device(0),
        "needs mem_regions[5] to [9], and there are 7": port.link.device(1, regions_start=5),
    }
    if port.name != "x86":  # a PC's cell needs no record for one
        refusals["is a physical device"] = PciDevice(8)
    for words, device in refusals.items():
        cell = replace(port.peer_cell(), pci_devices=[device])
        stage.root.write_file("/tmp/bad.cell", bytes(cell).hex())
        assert words in stage.refusal("cell create /tmp/bad.cell")
