# SPDX-License-Identifier: GPL-2.0-only
"""A taste of `make soak`."""

from ci.soak import Plan, soak


def test_short_soak():
    totals = soak(Plan(enables=3, lives_per_enable=6, seed=7), on_round=lambda _: None)
    assert (totals["enables"], totals["lives"], totals["refused_creates"]) == (3, 18, 18)
    assert totals["ticks_taken"] == totals["ticks_due"] > 0
