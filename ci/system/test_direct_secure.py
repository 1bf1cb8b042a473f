# SPDX-License-Identifier: GPL-2.0-only
"""Direct interrupts where the GIC has two security states: no FIQ, and half of the priorities."""

from dataclasses import replace

import pytest

from ci.descriptors import CHECKED, LINKED_SYSTEM, MODES, TRUSTED_WITH_SGIS
from ci.soak.storm import storm

from .cli_rig import Shell
from .gic_rig import await_verdict, created, start, undisturbed_victim
from .puppet import Stage
from .test_direct import in_mode
from .test_direct_recall import STATES, is_regained_from
from .test_direct_recall import start as start_puppet
from .test_gic_isolation import INTRUDER


@pytest.fixture(scope="module")
def shell(boot):
    """Root is direct too. The last test leaves the machine with CPUs that are lost."""
    shell = Shell(boot(machine="secure=on"))
    shell.put("system.cell", replace(LINKED_SYSTEM, root=in_mode(LINKED_SYSTEM.root, CHECKED)))
    shell.do("enable system.cell")
    yield shell
    shell.machine.close()


@pytest.fixture(scope="module")
def stage(shell):
    shell.do("disable")
    stage = Stage(shell.machine)
    stage.enable()
    return stage


@pytest.mark.parametrize(
    ("guest", "mode", "exits"),
    [("library", "checked", {"deactivate": 200}), ("FreeRTOS", "trusted with SGIs", {})],
)
def test_interrupts_arrive(shell, guest, mode, exits):
    outcome = storm(shell.machine, guest, MODES[mode], 200)
    assert (outcome.timer, outcome.device, outcome.exits) == (100, 100, exits)


def test_a_cell_changes_nothing_for_another(shell):
    with undisturbed_victim(shell), created(shell, in_mode(INTRUDER, CHECKED)):
        start(shell, INTRUDER, "gic-intruder", "test=distributor,redistributors,end,sgis")
        await_verdict(shell)
    shell.do("cell destroy victim")


@pytest.mark.parametrize("mode", STATES)
def test_cpus_are_regained(stage, mode):
    is_regained_from(stage, MODES[mode], STATES[mode])


def test_a_cpu_that_cannot_be_regained_is_named_and_harms_no_other(stage):
    """The one cell breaks its promise. The other is in the state that nothing can end."""
    start_puppet(stage, "sleeper", [3], TRUSTED_WITH_SGIS)[3].begin("sleep_masked")
    start_puppet(stage, "looper", [2], CHECKED)[2].begin("exception_loop_without_memory")
    assert 'CPU 3 of cell "sleeper" did not reach' in stage.refusal("cell destroy sleeper")
    assert 'CPU 2 of cell "looper" did not reach' in stage.refusal("cell destroy looper")
    assert start_puppet(stage, "other", [1], CHECKED)[1].responds()
