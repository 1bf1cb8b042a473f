# SPDX-License-Identifier: GPL-2.0-only
"""A cell's interrupts behave as the architecture says.

Each inmate also runs with no hypervisor, which shows that it expects the right thing.
"""

import pytest

from ci.descriptors import Cell
from ci.harness import build, run_bare

from .gic_rig import GICV2, PATIENCE, UART_IRQ, VERDICT, assert_passed, await_verdict, start

CELL = Cell(name="gic", cpus=[1, 2, 3], irqs=[UART_IRQ, *range(96, 160)])
INMATES = ["gic-priority", "gic-state", "gic-sgi", "gic-siblings", "gic-stress"]


@pytest.fixture(scope="module")
def bare_images():
    return build() / "inmates/tests/arm64/bare"


@pytest.fixture(scope="module")
def shell(boot, gic):
    with gic.shell(boot).restoring() as shell:
        shell.do(gic.enable)
        shell.create(CELL)
        yield shell


def run_on_bare_board(image, gic):
    options = {"cmdline": "ms=200 race-ms=100", "qemu": f"-machine gic-version={gic.version}"}
    assert_passed(run_bare(image, cpus=len(CELL.cpus), until=VERDICT, timeout=PATIENCE, **options))


@pytest.mark.parametrize("inmate", INMATES)
def test_on_the_bare_board(bare_images, gic, inmate):
    run_on_bare_board(bare_images / f"{inmate}.bin", gic)


@pytest.mark.parametrize("inmate", INMATES)
def test_in_a_cell(shell, inmate):
    start(shell, CELL, inmate)
    await_verdict(shell)


def test_what_only_a_gicv2_has(bare_images, shell, gic):
    if gic != GICV2:
        pytest.skip("it has neither sources of SGIs nor lists of targets")
    run_on_bare_board(bare_images / "gic-v2.bin", gic)
    start(shell, CELL, "gic-v2")
    await_verdict(shell)


def test_a_restart_gives_the_entry_state_and_keeps_a_level_interrupt(shell):
    start(shell, CELL, "gic-restart")
    assert "the line is up, and its interrupt active" in await_verdict(shell)
    shell.do(f"cell start {CELL.name}")
    assert "the line that the last run left up is heard" in await_verdict(shell)
