# SPDX-License-Identifier: GPL-2.0-only
"""A taste of `make soak`."""

from ci.soak import Plan, exchange, soak
from ci.soak.faults import vandalize


def test_short_soak():
    totals = soak(Plan(enables=3, lives_per_enable=6, seed=7), on_round=lambda _: None)
    assert (totals["enables"], totals["lives"], totals["refused_creates"]) == (3, 18, 18)
    assert totals["ticks_taken"] == totals["ticks_due"] > 0


def test_messages_across_restarts():
    totals = exchange(messages=16_000, restarts=15, seed=1, on_round=lambda totals: None)
    assert totals["messages_to_root"] == totals["messages_to_the_cell"] == 8000
    assert totals.keys() >= {"cell_restarts", "cell_recreations", "root_reopenings"}


def test_faults_of_every_kind():
    totals = vandalize(faults=200, seed=3, on_round=lambda totals: None)
    assert totals["wild_access"] == totals["access_stopped"] == totals["pci_write"] == 200
