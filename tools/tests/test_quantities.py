# SPDX-License-Identifier: GPL-2.0-only
"""Sizes, CPU lists and ranges as people type them, and sums with ranges."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyjailhouse.check.spans import Span, without
from pyjailhouse.cli import quantities
from pyjailhouse.cli.failure import Failure
from pyjailhouse.cli.wording import byte_size, number_list

SPANS = st.lists(st.builds(Span, st.integers(0, 40), st.integers(0, 40)), max_size=6)


@pytest.mark.parametrize(
    "text",
    [
        *("16M", "16m", "16MB", "16MiB", "16Mi", "16 MiB", " 16M\n", "016M", "16.0M", "16384k"),
        *("0x1000000", "0X1000000", "0x100_0000", "0x10M", "16777216", "16777216 B", "0.015625G"),
        *("16\u00a0MiB", "\uff11\uff16\uff2d", "\ufeff16M"),
    ],
)
def test_sixteen_mebibytes(text):
    assert quantities.size("--memory", text) == 16 << 20


@pytest.mark.parametrize(
    "text", ["", "M", "16", "0", "-16M", "16Q", "16MM", "1,5G", "1e9", "0x", "9" * 5000, "999999T"]
)
def test_what_is_no_size(text):
    with pytest.raises(Failure, match=r'^--memory is ".*; give a'):
        quantities.size("--memory", text)


@pytest.mark.parametrize(
    "text", ["2-3", "2,3", "3,2", "2, 3", "2 3", "2 - 3", "2\u20133", "2,3,", "2,2-3", "\uff12,3"]
)
def test_two_cpus(text):
    assert quantities.cpu_list("--cpus", text) == [2, 3]


@pytest.mark.parametrize("text", ["", ",", "3-2", "-1", "2-", "0xc", "cpu2", "1.5", "0-999999999"])
def test_what_is_no_cpu_list(text):
    with pytest.raises(Failure, match=r"^--cpus .*; "):
        quantities.cpu_list("--cpus", text)


@pytest.mark.parametrize(
    "text", ["0x80000000+1G", "2G+1G", "1G@0x80000000", "1G$2G", "0x80000000-0xbfffffff", "2G - 3G"]
)
def test_a_range(text):
    assert quantities.ranges("--memory-map", f"{text}, 0+4K") == [
        (2 << 30, 3 << 30, 0),
        (0, 4096, 0),
    ]


@given(st.integers(1, 1 << 35), st.sets(st.integers(0, 255), min_size=1))
def test_what_we_print_can_be_typed(pages, cpus):
    assert quantities.size("", byte_size(pages << 12)) == pages << 12
    assert quantities.cpu_list("", number_list(cpus)) == sorted(cpus)


@given(st.text("0123456789xkmgib.,-+@ _\u0663\udcff", max_size=12))
def test_any_text_gives_a_value_or_a_failure(text):
    for parse in (quantities.size, quantities.cpu_list, quantities.ranges):
        try:
            assert parse("--option", text)
        except Failure as failure:
            assert str(failure).startswith("--option ")


@given(SPANS, SPANS)
def test_ranges_without_others(spans, holes):
    def members(some):
        return [number for span in some for number in range(span.start, span.end)]

    assert members(without(spans, holes)) == sorted(set(members(spans)) - set(members(holes)))
