# SPDX-License-Identifier: GPL-2.0-only
"""No interrupt of a direct cell enters the hypervisor, which gets its CPUs back all the same."""

from contextlib import closing

import pytest

from ci.descriptors import CHECKED, GICR, MODES, PASSIVE_COMMREG, TRUSTED, TRUSTED_WITH_SGIS

from .debugger import Memory
from .puppet import Stage, wait_until

PSCI_VERSION, CPU_SUSPEND, SYSTEM_OFF = 0x84000000, 0x84000001, 0x84000008
IGROUPR0_OF_CPU_3, WAKE = GICR + 3 * 0x20000 + 0x10080, 25

# A trusted cell must not sleep with its own interrupts blocked, and may do any of these.
ALLOWED = [
    ("spin",),
    ("spin_blocked",),
    ("keep_interrupt_active",),
    ("exception_loop",),
    ("hammer_smc", PSCI_VERSION),
    ("wait_for_event_blocked",),
    ("suspend_blocked",),
    ("sleep_open",),
    ("sleep_in_handler",),
    ("sleep_without_group_0",),
]
BLOCKED = [
    ("sleep_masked",),
    ("sleep_above_all",),
    ("sleep_without_preemption",),
    ("sleep_with_preemption_ended",),
    ("sleep_in_thumb",),
]
STATES = {
    "checked": [*ALLOWED, *BLOCKED, ("sleep_below_mask",)],
    "trusted": [*ALLOWED, ("sleep_below_mask",)],
    "trusted with SGIs": ALLOWED,
}


def start(stage, name, cpus, mode):
    return stage.start(name, cpus, flags=PASSIVE_COMMREG | mode)


def is_regained_from(stage, mode, states):
    cell = start(stage, "cell", [1, 2, 3], mode)
    for first in range(0, len(states), 3):
        for cpu, state in zip(cell.cpus, states[first:], strict=False):
            cell[cpu].begin(*state)
        cell.start()  # and each CPU answers again
    assert cell.show()["num_faults"] == 0
    stage.do("cell destroy cell")


@pytest.mark.parametrize("mode", STATES)
def test_from_any_state(stage, mode):
    is_regained_from(stage, MODES[mode], STATES[mode])


@pytest.mark.parametrize("mode", [CHECKED, TRUSTED])
def test_an_fiq_stops_a_cpu_that_uses_no_memory(stage, mode):
    is_regained_from(stage, mode, [("exception_loop_without_memory",)])


@pytest.mark.parametrize("mode", [CHECKED, TRUSTED_WITH_SGIS])
def test_a_sleep_in_the_hypervisor_ends_for_the_cells_own_interrupt(stage, mode):
    cpu = start(stage, "cell", [3], mode)[3]
    assert cpu.call("suspend", CPU_SUSPEND, 0) == 0
    assert cpu.call("suspend_with_interface_off") == 0
    assert cpu.call("sleep_for_more_urgent") == 0


@pytest.mark.parametrize("mode", [CHECKED, TRUSTED])
def test_a_cpu_powers_its_cell_off(stage, mode):
    cell = start(stage, "cell", [1, 2, 3], mode)
    cell[1].begin("spin_blocked")
    cell[2].begin("sleep_open")
    cell[3].post("smc", SYSTEM_OFF)
    wait_until(lambda: cell.state == "shut down")
    cell.start()


def test_managing_a_cell_causes_no_exit_in_a_direct_one(stage):
    bystanders = start(stage, "checked", [1], CHECKED), start(stage, "trusted", [2], TRUSTED)
    bystanders[0][1].begin("spin")
    bystanders[1][2].begin("sleep_open")
    before = [cell.counters() for cell in bystanders]

    for mode in 0, CHECKED:
        cell = start(stage, "cell", [3], mode)
        cell.load()
        cell.start()
        stage.do("cell destroy cell")
    assert [cell.counters() for cell in bystanders] == before


@pytest.mark.parametrize(("mode", "fiqs"), [(TRUSTED, 1 << WAKE), (TRUSTED_WITH_SGIS, 0)])
def test_the_wake_is_no_fiq_where_those_enter_the_guest(debugged, mode, fiqs):
    """Linux would panic, but only if it met the wake before it missed its memory."""
    machine, socket = debugged
    with Stage(machine) as stage:
        start(stage, "cell", [3], mode)
        with closing(Memory(socket)) as memory:
            groups = int.from_bytes(memory.read(IGROUPR0_OF_CPU_3, 4), "little")
    assert groups ^ 0xFFFFFFFF == fiqs
