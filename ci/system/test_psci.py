# SPDX-License-Identifier: GPL-2.0-only
"""PSCI and SMCCC, as a cell sees them. test_scrub.py has the state in which a CPU comes up."""

import pytest

from ci.system.puppet import wait_until

SMC64, SVE_HINT = 0x40000000, 0x10000
SMCCC_VERSION, ARCH_FEATURES = 0x80000000, 0x80000001
WORKAROUNDS = (0x80008000, 0x80007FFF, 0x80003FFF)
VERSION, CPU_SUSPEND, CPU_OFF, CPU_ON, AFFINITY_INFO = range(0x84000000, 0x84000005)
SYSTEM_OFF, SYSTEM_RESET, FEATURES = range(0x84000008, 0x8400000B)

NOT_SUPPORTED, INVALID_PARAMETERS, DENIED, ALREADY_ON, INTERNAL_FAILURE = -1, -2, -3, -4, -6
ON, OFF = 0, 1
HIGH_JUNK = 0x5A << 32

IMPLEMENTED = {
    *(VERSION, CPU_OFF, SYSTEM_OFF, SYSTEM_RESET, FEATURES),
    *(function | size for function in (CPU_SUSPEND, CPU_ON, AFFINITY_INFO) for size in (0, SMC64)),
}
UNKNOWN = sorted(
    {VERSION + number | size for number in range(0x16) for size in (0, SMC64)} - IMPLEMENTED
    | {owner << 24 | kind for owner in (1, 2, 3, 5, 6, 48, 50) for kind in (1 << 31, 3 << 30)}
    | {0, 1, 0x32000004, 0x80000002, 0x84000050, 0x8400FF00, 0x84020000, 0xC0000000, 0xFFFFFFFF}
    | set(WORKAROUNDS)  # QEMU's firmware has none
)


def test_versions_and_features(stage):
    cpu = stage.start("cell", [3])[3]
    for function in VERSION, SMCCC_VERSION, VERSION | HIGH_JUNK, VERSION | SVE_HINT:
        assert cpu.call("smc", function) == 0x10001
    assert cpu.call("smc_1", VERSION) == NOT_SUPPORTED

    offered = IMPLEMENTED | {SMCCC_VERSION}
    for query, known in (FEATURES, offered), (ARCH_FEATURES, {SMCCC_VERSION, ARCH_FEATURES}):
        asked = {*offered, ARCH_FEATURES, *WORKAROUNDS, 0x84000005, 0x8400000E, 0xC4000012, 0}
        answers = {function: cpu.call("smc", query, function | HIGH_JUNK) for function in asked}
        assert answers == {function: 0 if function in known else -1 for function in asked}


def test_unknown_calls(stage):
    cpu = stage.start("cell", [3])[3]
    assert [hex(call) for call in UNKNOWN if cpu.call("smc", call) != NOT_SUPPORTED] == []


def test_calls_keep_the_other_registers(stage):
    cpu = stage.start("cell", [3])[3]
    for function in VERSION, FEATURES, AFFINITY_INFO, CPU_ON, 0:
        assert cpu.call("changed_by_smc", function, 3) == 0


@pytest.mark.parametrize("size", [0, SMC64], ids=["32", "64"])
def test_cpus_go_on_and_off(stage, size):
    cell = stage.start("cell", [2, 3], alone=True)
    first = cell[2]
    junk = 0 if size else HIGH_JUNK

    def affinity(cpu, level=0):
        return first.call("smc", AFFINITY_INFO | size, cpu | junk, level)

    def switch_on(cpu, action="scribble"):
        return first.call("smc", CPU_ON | size, cpu | junk, stage.root.actions[action] | junk)

    assert (affinity(2), affinity(3), affinity(3, level=1)) == (ON, OFF, INVALID_PARAMETERS)
    assert switch_on(2) == ALREADY_ON
    for hint in 0, SVE_HINT:
        assert first.call("start_cpu", 3) == 0
        assert cell[3].responds()
        assert (affinity(3), switch_on(3)) == (ON, ALREADY_ON)
        cell[3].post("smc", CPU_OFF | hint)
        wait_until(lambda: affinity(3) == OFF)
    assert switch_on(3) == 0
    wait_until(lambda: first.call("load64", 0xFFF8) == 0x10000)
    assert (cell.state, cell.show()["num_faults"]) == ("running", 0)


def test_the_first_cpu_can_go_off_and_come_back(stage):
    cell = stage.start("cell", [2, 3])
    cell[2].post("smc", CPU_OFF)
    wait_until(lambda: cell[3].call("smc", AFFINITY_INFO, 2) == OFF)
    assert cell.state == "running"
    assert cell[3].call("start_cpu", 2) == 0
    assert cell[2].responds()


def test_a_failed_cpu_stays_parked(stage):
    cell = stage.start("cell", [2, 3], alone=True)
    outside = 0x40200000
    assert cell[2].call("smc", CPU_ON, 3, outside) == 0
    wait_until(lambda: cell.show()["failed_cpus"] == [3])
    record = cell.show()["last_fault"]
    assert (record["cpu"], record["pc"], record["access"]) == (3, outside, "execute")
    assert cell[2].call("smc", AFFINITY_INFO, 3) == OFF
    assert cell[2].call("smc", CPU_ON, 3, stage.root.actions["scribble"]) == INTERNAL_FAILURE


def test_foreign_cpus_look_like_absent_ones(stage):
    """Root's CPU 0 and the neighbour's CPU 1 are on, and its CPU 2 is off."""
    neighbour = stage.start("neighbour", [1, 2], alone=True)
    cpu = stage.start("cell", [3])[3]
    for target in 0, 1, 2, 4, 0x103, 0x10003:
        for function in CPU_ON, CPU_ON | SMC64, AFFINITY_INFO, AFFINITY_INFO | SMC64:
            assert cpu.call("smc", function, target) == DENIED
    assert cpu.call("smc", AFFINITY_INFO | SMC64, 1 << 32 | 3) == DENIED
    assert neighbour[1].call("smc", AFFINITY_INFO, 2) == OFF


def test_suspend_lasts_until_an_interrupt(stage):
    cpu = stage.start("cell", [3])[3]
    for function in CPU_SUSPEND, CPU_SUSPEND | SMC64:
        for standby_or_power_down in 0, 1 << 16:
            assert cpu.call("suspend", function, standby_or_power_down) == 0


@pytest.mark.parametrize("function", [SYSTEM_OFF, SYSTEM_RESET], ids=["off", "reset"])
def test_the_system_is_the_cell(stage, function):
    bystander = stage.start("bystander", [1])
    cell = stage.start("cell", [2, 3])
    for caller, other in (2, 3), (3, 2):
        cell[other].begin("spin")
        cell[caller].post("smc", function)
        wait_until(lambda: cell.state == "shut down")
        assert bystander[1].responds()
        assert cell[other].stands_still()
        assert cell.show()["num_faults"] == 0
        cell.start()


def test_several_cpus_switch_the_cell_off_at_once(stage):
    cell = stage.start("cell", [1, 2, 3])
    for _ in range(10):
        for cpu in cell.cpus:
            cell[cpu].post("smc_together", SYSTEM_OFF, len(cell.cpus))
        wait_until(lambda: cell.state == "shut down")
        cell.start()
    assert cell.show()["num_faults"] == 0


def test_system_off_with_a_failed_cpu(stage):
    cell = stage.start("cell", [2, 3])
    cell[2].fault("read_actlr")
    cell[3].post("smc", SYSTEM_OFF)
    wait_until(lambda: cell.state == "shut down")
    cell.start()
