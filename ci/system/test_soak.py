# SPDX-License-Identifier: GPL-2.0-only
"""A taste of `make soak`."""

import pytest

from ci.soak import Plan, exchange, soak
from ci.soak.faults import DEVICES, vandalize
from ci.soak.storm import Outcome, storm
from ci.system.puppet import Stage
from ci.system.riscv.rig import AIA_BOARD

pytestmark = pytest.mark.usefixtures("port")


def run(part, machine, *arguments, **keywords):
    try:
        return part(machine, *arguments, **keywords, on_round=lambda totals: None)
    except BaseException:
        machine.close()
        raise


def test_short_soak(boot, port):
    enables = {"arm64": 3, "x86": 1, "riscv": 1}[port.name]
    totals = run(soak, boot(), Plan(enables, lives_per_enable=6, seed=7))
    assert totals["enables"] == enables
    assert totals["lives"] == totals["refused_creates"] == 6 * enables
    assert totals["ticks_taken"] == totals["ticks_due"] > 0


@pytest.mark.once
def test_messages_across_restarts(boot):
    totals = run(exchange, boot(), messages=16_000, restarts=15, seed=1)
    assert totals["messages_to_root"] == totals["messages_to_the_cell"] == 8000
    assert totals.keys() >= {"cell_restarts", "cell_recreations", "root_reopenings"}


@pytest.mark.once
@pytest.mark.thorough
@pytest.mark.not_behind_pmp("DMA is not confined")
def test_faults_of_every_kind(boot, port):
    devices = next(each for (name, _), each in DEVICES.items() if name == port.name)
    totals = run(vandalize, boot(**devices.options), devices, faults=200, seed=3)
    assert totals["wild_access"] == totals["access_stopped"] == totals["pci_write"] == 200


@pytest.mark.only("x86", "it stands in for the last, which takes a boot of its own")
def test_faults_without_devices(boot):
    totals = run(vandalize, boot(), None, faults=40, seed=3)
    assert totals["wild_access"] == totals["access_stopped"] == totals["triple_fault_stopped"] == 40


@pytest.mark.only("riscv-h", "the other tests have the board with a PLIC, or devices")
def test_lives_and_interrupts_without_exits_on_the_aia(boot):
    machine = boot(**AIA_BOARD)
    totals = run(soak, machine, Plan(1, lives_per_enable=6, seed=8))
    assert totals["ticks_taken"] == totals["ticks_due"] > 0
    with Stage(machine):
        assert storm(machine, "library", 0, 2000) == Outcome(1000, 1000, {})


@pytest.mark.only("riscv", "its board with devices has the AIA")
def test_faults_beside_a_plic(boot):
    totals = run(vandalize, boot(), None, faults=40, seed=3)
    assert totals["wild_access"] == totals["access_stopped"] == totals["instruction_stopped"] == 40
