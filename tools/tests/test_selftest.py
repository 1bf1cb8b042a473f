# SPDX-License-Identifier: GPL-2.0-only
"""What the self-test makes of what an idle emulator does not show: a cache, and a busy Linux."""

from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from pyjailhouse.cli.selftest import command, interference, isolation
from pyjailhouse.cli.selftest.bench import Trial

VICTIM = "victim: samples 9, read avg 40 ns, max 50 ns, irq avg 6 ns, max 7 ns\n"


@pytest.fixture
def bench(monkeypatch):
    bench = MagicMock()
    bench.__enter__.return_value = bench
    monkeypatch.setattr(interference, "read_inmate", lambda name: b"")
    monkeypatch.setattr(interference, "optional_bench", lambda *arguments: bench)
    return bench


@pytest.mark.parametrize(
    ("cached", "flushed", "expected"), [(640, 28000, True), (992, 1008, False), (0, 0, False)]
)
def test_a_cache_shows_in_the_time_after_a_flush(bench, cached, flushed, expected):
    bench.run.return_value = Trial(f"probe: cached {cached} ns, flushed {flushed} ns\n", None)
    assert interference.has_cache(bench) == expected


@pytest.mark.parametrize(("is_timed", "times"), [(True, "40 50 6 7"), (False, "- - - -")])
def test_times_are_given_only_with_a_cache(bench, is_timed, times):
    live = MagicMock()
    live.machine.num_colors.return_value = 1
    bench.run.return_value = Trial(VICTIM, None)
    rows = list(interference.Neighbourhood(live, [3], 2, is_timed).measure())
    lines = command._interference_table(rows).splitlines()
    assert lines[1].split() == ["none", "9", *times.split()]
    assert lines[2:4] == [
        "thrashing: skipped: no CPU is free for the neighbour",
        "in other colours: skipped: this board's cache cannot be divided into colours",
    ]


@pytest.mark.parametrize(
    ("cores", "victim", "neighbour"),
    [
        ([[0, 3], [1, 4], [2, 5]], [2, 5], [1, 4]),
        ([[0, 1], [2, 3], [4, 5]], [4], [2, 3]),
        ([[0, 1], [2, 3]], [2], None),
    ],
)
def test_the_neighbour_is_no_thread_of_the_victims_core(
    bench, monkeypatch, cores, victim, neighbour
):
    live, taken = MagicMock(), []
    live.system.arch = "x86"
    live.machine.num_colors.return_value = 0
    live.machine.cores.return_value = cores
    live.stock().cpus = range(2 * len(cores))
    monkeypatch.setattr(
        interference, "optional_bench", lambda _, cpus, *rest: taken.append(cpus) or bench
    )
    bench.run.side_effect = [Trial(text, None) for text in (VICTIM, "thrashing", VICTIM)]
    bench.state.return_value = "running"
    list(interference.Neighbourhood(live, victim, 2, True).measure())
    assert taken == ([victim, neighbour, victim] if neighbour else [victim])


@pytest.mark.parametrize(
    ("taken", "outcome"),
    [
        ([20], None),
        ([700, 20], None),
        ([1000, 1000, 1000, 20], isolation.Breach),
        ([700, 700, 700, 600], isolation.Skip),
    ],
)
def test_linuxs_own_ipis_are_no_breach(taken, outcome):
    readings = iter([reading for each in taken for reading in (0, each)])
    check = SimpleNamespace(_expect=lambda *_: "sent")
    with pytest.raises(outcome) if outcome else nullcontext():
        isolation.Isolation._counted_broadcast(check, "ipi", 0, "IPIs", readings.__next__)
    assert not list(readings)
