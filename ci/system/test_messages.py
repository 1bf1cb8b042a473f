# SPDX-License-Identifier: GPL-2.0-only
"""The comm region, a cell's say in its shutdown, and cells that do not cooperate."""

import struct
import time

import pytest

from ci import riscv_descriptors as rv
from ci.descriptors import ECAM, GICD, GICR, NO_FORCE, PAGE, PASSIVE_COMMREG, PC_ECAM
from ci.system.puppet import IMAGE, wait_until

pytestmark = pytest.mark.usefixtures("port")
ARM, X86, RISCV, NOT_X86 = (
    pytest.mark.only(ports, "an action of those ports' puppets")
    for ports in ("arm64", "x86", "riscv", ("arm64", "riscv"))
)

CELL_STATE, MESSAGE = 8, 12
RUNNING, LOCKED, SHUT_DOWN, FAILED, FAILED_COMM_REV = range(5)
SHUTDOWN_REQUEST, RECONFIG_COMPLETED = 1, 2
UNKNOWN, DENIED, APPROVED = 1, 2, 3
HAS_SSTC = 0x10

SHORTEST_WAIT = 1
LONGEST_WAIT = 1 << 40
"""As reply_timeout, these give half a second and ten seconds."""

FREQUENCIES = 2_345_678, 1_000_000
"""For an x86 system config: kHz of the TSC and of the APIC's timer."""

STOPPING = ["cell shutdown cell", f"cell load cell {IMAGE}", "cell start cell"]
STOPPING += ["cell destroy cell", "disable"]


def answering(stage, reply, name="cell", cpu=3, flags=0):
    cell = stage.start(name, [cpu], flags=flags, reply_timeout=LONGEST_WAIT)
    cell[cpu].call("answer_with", reply)
    return cell


def set_state(cpu, state):
    cpu.call("store32", cpu.cell.comm + CELL_STATE, state)


def message_to(cpu):
    return cpu.call("load32", cpu.cell.comm + MESSAGE)


def platform_of(machine):
    """What follows the console in the comm region."""
    if machine.arch == "arm64":
        return struct.pack("<QB7x3QI4x", ECAM, 3, GICD, 0, GICR, 108)
    if machine.arch == "riscv":
        return struct.pack("<Q4H3QI4x", rv.ECAM, 1, 95, 0, 64, rv.PLIC, 0, 10_000_000, 108)
    return struct.pack("<QHHII28x", PC_ECAM, 0x608, 1, *FREQUENCIES)


def test_the_comm_region_is_filled_afresh_at_each_start(stage, port):
    if port.name == "x86":
        tsc_khz, apic_khz = FREQUENCIES
        stage.enable_instead(port.system(tsc_khz=tsc_khz, apic_khz=apic_khz))
    cell = stage.start("cell", [3], flags=PASSIVE_COMMREG, console=port.uart, vpci_irq_base=108)
    flags = HAS_SSTC if port.name == "riscv" else 0
    expected = struct.pack("<6sH4I", b"JHCOMM", 2, RUNNING, 0, 0, flags) + bytes(port.uart)
    expected += platform_of(stage.machine) + bytes(8)
    offsets = [*range(0, len(expected) - 8, 8), PAGE - 8]
    for _ in range(2):
        words = [cell[3].call("load64", cell.comm + offset) for offset in offsets]
        assert struct.pack(f"<{len(words)}q", *words) == expected
        for offset in offsets:
            cell[3].call("store64", cell.comm + offset, -1)
        cell.start()


@pytest.mark.once
@pytest.mark.parametrize("reply", [DENIED, UNKNOWN, 0xBAD])
def test_a_veto(stage, reply):
    cell = answering(stage, reply)
    for command in STOPPING:
        assert f'cell "cell" refused to shut down (reply {reply})' in stage.refusal(command)
    assert cell[3].call("messages_answered", SHUTDOWN_REQUEST) == len(STOPPING)
    cell[3].call("answer_with", APPROVED)
    stage.do("cell shutdown cell")
    assert (cell.state, cell.show()["num_faults"]) == ("shut down", 0)


def test_force_overrides_a_veto(stage):
    cell = answering(stage, DENIED)
    for command in STOPPING[:3]:
        stage.do(f"{command} --force")
        if command == "cell start cell":
            assert message_to(cell[3]) == 0
        else:
            assert cell.state == "shut down"
            cell.start()
        cell[3].call("answer_with", DENIED)
    stage.do("cell destroy cell --force")
    assert "cell" not in stage.output("cell list").split()


@pytest.mark.once
def test_a_config_can_forbid_force(stage):
    cell = answering(stage, DENIED, flags=NO_FORCE)
    for command in STOPPING:
        assert "its config forbids --force" in stage.refusal(f"{command} --force")
    set_state(cell[3], LOCKED)
    refusal = stage.refusal(f"cell create {stage.describe('other', [2])} --force")
    assert "has locked the configuration, and its config forbids --force" in refusal
    cell[3].call("answer_with", APPROVED)
    stage.do("cell destroy cell")


@pytest.mark.once
def test_a_lock_blocks_the_creation_and_destruction_of_others(stage):
    other = stage.start("other", [2])
    cell = stage.start("cell", [3])
    set_state(cell[3], LOCKED)
    assert cell.state == "running/locked"
    create = f"cell create {stage.describe('third', [1])}"
    for command in create, "cell destroy other", "disable":
        assert 'cell "cell" has locked the configuration' in stage.refusal(command)
    assert other[2].responds()

    other.load()
    other.start()
    stage.do(f"{create} --force")
    stage.do("cell destroy third --force")
    stage.do("cell destroy cell")
    stage.do("cell destroy other")


@pytest.mark.once
def test_a_lock_ends_with_its_cell(stage):
    cell = stage.start("cell", [3])
    set_state(cell[3], LOCKED)
    cell[3].crash()
    assert stage.create("other", [2]).state == "shut down"


@pytest.mark.once
def test_cells_hear_of_a_reconfiguration(stage):
    cell = answering(stage, APPROVED)
    passive = stage.start("passive", [2])
    wait_until(lambda: cell[3].call("messages_answered", RECONFIG_COMPLETED) == 1)
    stage.create("other", [1])
    wait_until(lambda: cell[3].call("messages_answered", RECONFIG_COMPLETED) == 2)
    stage.do("cell destroy other")
    wait_until(lambda: cell[3].call("messages_answered", RECONFIG_COMPLETED) == 3)
    assert message_to(passive[2]) == 0
    assert cell[3].call("messages_answered", SHUTDOWN_REQUEST) == 0


@pytest.mark.once
@pytest.mark.parametrize("flags", [0, NO_FORCE])
def test_silence_is_consent_after_the_deadline(stage, flags):
    cell = stage.start("cell", [3], flags=flags, reply_timeout=SHORTEST_WAIT)
    began = time.monotonic()
    stage.do("cell shutdown cell")
    assert time.monotonic() - began >= 0.5
    assert (cell.state, cell.show()["last_fault"]["cause"]) == ("shut down", "no_reply")

    cell.start()
    stage.create("other", [2])
    assert message_to(cell[3]) == RECONFIG_COMPLETED
    stage.do("cell destroy cell")


@pytest.mark.once
def test_a_cell_that_says_it_has_ended_is_not_asked(stage):
    cell = answering(stage, DENIED)
    for state, name in (SHUT_DOWN, "shut down"), (FAILED, "failed"):
        set_state(cell[3], state)
        assert cell.state == name
        cell[3].begin("spin")
        stage.do("cell shutdown cell")
        assert cell[3].stands_still(), "it is stopped, whatever it said"
        cell.start()
        cell[3].call("answer_with", DENIED)
    set_state(cell[3], FAILED_COMM_REV)
    assert "refused to shut down" in stage.refusal("cell shutdown cell")


@pytest.mark.once
def test_garbage_in_the_comm_region(stage):
    cell = stage.start("cell", [3], flags=0, reply_timeout=SHORTEST_WAIT)
    for offset in range(0, 104, 8):
        cell[3].call(
            "store64", cell.comm + offset, 0x0303030303030303 if offset != 16 else APPROVED
        )
    assert cell.state == "invalid"
    assert cell[3].call("hvc", 8, ord("!")) == -1, "the flags there grant nothing"
    stage.do("cell shutdown cell")
    assert cell.show()["last_fault"]["cause"] == "no_reply", "a reply in advance is none"
    cell.start()
    assert cell.state == "running"


@pytest.mark.parametrize(
    "order",
    [
        ("spin",),
        ("sleep_masked",),
        ("keep_interrupt_active",),
        ("hammer_hvc", 5, 0),
        ("hammer_hvc", 4, 1),
        pytest.param(("exception_loop",), marks=NOT_X86),
        pytest.param(("hammer_smc", 0xC4000003, 3), marks=ARM),
        pytest.param(("debug_loop",), marks=X86),
        pytest.param(("spin_with_apic_off",), marks=X86),
        pytest.param(("hammer_port", 0x80), marks=X86),
        pytest.param(("hammer_sbi", 0x52464E43, 0, -1), marks=RISCV),
    ],
    ids=lambda order: "-".join(map(str, order[:2])),
)
def test_a_stubborn_cell_is_stopped(stage, order):
    cell = stage.start("cell", [2, 3])
    for command in "cell start cell", "cell shutdown cell", "cell destroy cell":
        cell.start()
        for cpu in cell.cpus:
            cell[cpu].begin(*order)
        stage.do(command)
        assert cell[3].stands_still()
    assert stage.root.read_file("/sys/devices/system/cpu/online") == "0-3"


@pytest.mark.only("arm64", "a call of PSCI")
def test_a_cell_in_cpu_suspend_is_stopped(stage):
    cell = stage.start("cell", [3])
    before = cell.counters()[3]["psci"]
    cell[3].post("hammer_smc", 0xC4000001)
    wait_until(lambda: cell.counters()[3]["psci"] > before)
    cell.start()
