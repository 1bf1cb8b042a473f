# SPDX-License-Identifier: GPL-2.0-only
"""A short run of the benchmark. Instruction counts are exact, so the targets are assertions."""

import statistics
from dataclasses import replace

import pytest

from ci.bench import manual, modes, paths, results
from ci.bench.measure import measure

from .conftest import DEFAULTS

SAMPLES = 64

NO_HYPERVISOR = {
    "timer": 1,
    "timer-awake": 1,
    "ppi": 1,
    "spi": 1,
    "sgi-self": 2,
    "sgi-other": 3,
    "hypercall": 3,
    "psci": 2,
    "typer": 2,
    "isenabler": 2,
}


def each(group):
    return pytest.mark.parametrize("path", group, ids=lambda path: path.name)


@pytest.fixture(scope="module")
def found():
    return measure(DEFAULTS["arch"], SAMPLES)


def row(found, group, path):
    return next(row for row in results.evaluate(found)[group] if row.path == path)


def test_with_no_hypervisor_only_the_measuring_is_counted(found):
    for counts, group in (
        (found.bare, (*paths.CELL, *paths.LOADED)),
        (found.gicv2_bare, paths.GICV2),
    ):
        for name in {path.name for path in group} - {
            p.name for p in (paths.DOORBELL, *paths.VIRTIO)
        }:
            count = counts[name]
            assert count.min == count.median == NO_HYPERVISOR[name.partition("+")[0]], name
    for name, count in found.linux.items():
        assert count.median == NO_HYPERVISOR[name], name


@each(paths.CELL)
def test_a_cell_meets_the_target(found, path):
    measured = row(found, "cell", path)
    assert NO_HYPERVISOR.get(path.name, 0) < measured.count.median <= measured.target


@each(paths.CELL)
def test_each_sample_is_counted_as_an_exit(found, path):
    exits = found.cell[path.name].exits
    assert exits["total"] == sum(count for name, count in exits.items() if name != "total")
    if path.counter == "virq":  # the inmate's wake-up timer may fire too, if root delays it
        assert SAMPLES <= exits["virq"] < 2 * SAMPLES
    elif path == paths.SGI_OTHER:  # an exit at each end, for each SGI and each "ready" in return
        assert exits["vsgi"] == 2 * SAMPLES + 2 * (SAMPLES + 1)
    elif path == paths.DOORBELL:  # the receiver also sets up its GIC
        assert exits["mmio"] >= SAMPLES and exits["virq"] >= SAMPLES
    elif path.name == "notify":  # it sleeps before each, so that root empties the FIFO
        assert exits["mmio"] == SAMPLES
    elif path == paths.SGI_SELF:
        assert exits["vsgi"] == SAMPLES
    else:
        assert exits == {"total": SAMPLES, path.counter: SAMPLES}


@each(paths.GICV2)
def test_a_cell_on_a_gicv2_meets_the_same_target(found, path):
    measured = row(found, "gicv2", path)
    assert list(measured.problems()) == []
    assert measured.count.median > NO_HYPERVISOR.get(path.name, 0)


@each(paths.ROOT)
def test_root_takes_the_same_path_as_a_cell(found, path):
    measured = row(found, "root", path)
    assert list(measured.problems()) == []
    if path.name == "sgi-other":  # the sender looks at each CPU of its cell, and root has more
        assert measured.count.median < found.cell["sgi-other+active"].median
    else:
        assert measured.count.median == found.cell[path.name].median


@each([paths.TIMER, paths.SGI_SELF, paths.SGI_OTHER])
def test_one_free_list_register_avoids_the_slow_path(found, path):
    fast = [found.cell[path.name + load].median for load in ("+1", "+2", "+3")]
    slow = [found.cell[path.name + load].median for load in ("+pending", "+active")]
    assert max(fast) < min(slow)


def test_direct_interrupts_take_as_long_as_with_no_hypervisor(found):
    assert list(modes.problems(found)) == []
    for mode in "checked", "trusted", "trusted with SGIs":
        assert found.modes[mode]["timer-awake"].median == found.modes[mode]["spi"].median == 1
    assert found.modes["trusted"]["timer"].median == 1
    assert not found.modes["trusted"]["timer"].exits


def test_an_exit_costs_the_same_however_often_it_is_repeated(found):
    added = found.cell["hypercall"].median - NO_HYPERVISOR["hypercall"]
    costs = modes.repeat_costs(found)
    assert max(costs) == SAMPLES * 128
    assert statistics.median(costs.values()) == added


def test_no_count_is_worse_than_in_the_manual(found):
    assert list(manual.regressions(DEFAULTS["arch"], found)) == []


def test_one_more_instruction_is_reported(found):
    slower = replace(found.cell["sgi-self"], median=found.cell["sgi-self"].median + 1)
    (report,) = manual.regressions(
        DEFAULTS["arch"], replace(found, cell={**found.cell, "sgi-self": slower})
    )
    assert report.startswith(f"In a cell: {paths.SGI_SELF.title}: Median: {slower.median} is worse")


def test_a_missed_target_and_a_still_counter_are_reported(found):
    timer = replace(found.cell["timer"], median=21, exits={})
    problems = results.problems(
        results.evaluate(replace(found, cell={**found.cell, "timer": timer}))
    )
    prefix = f"In a cell: {paths.TIMER.title}: "
    assert prefix + "21 instructions miss the target of 20" in problems
    assert prefix + f"{SAMPLES} samples advanced the virq counter by 0" in problems
