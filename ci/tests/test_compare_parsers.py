# SPDX-License-Identifier: GPL-2.0-only
"""The comparison's reading of what Debian's tools print."""

import json
import statistics
import textwrap
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ci.compare import parsers
from ci.compare.workloads import ROWS
from ci.harness import HarnessError

SEEDED = settings(max_examples=100, derandomize=True, deadline=None, database=None)

# The form of each tool's output, with {} for the result.
STRESS_NG = """\
stress-ng: info:  [93] dispatching hogs: 1 pipe
stress-ng: metrc: [93] stressor       bogo ops real time  usr time  sys time   bogo ops/s     bogo ops/s
stress-ng: metrc: [93]                           (secs)    (secs)    (secs)   (real time) (usr+sys time)
stress-ng: metrc: [93] pipe              10000      0.07      0.01      0.06 {}      151600.31
stress-ng: info:  [93] passed: 1: pipe (1)
"""  # noqa: E501
IPI = "/sys/module/ipi_bench/parameters/"
OUTPUTS = {
    "ipi": f"{IPI}one_way:{{}}\n{IPI}round_trip:2156\n",
    "ipi-back": f"{IPI}one_way:1080\n{IPI}round_trip:{{}}\n",
    "hackbench": "Each sender will pass 1000 messages of 512 bytes\nTime: {}\n",
    "lat_ctx": '\n"size=16k ovr=1.30\n8 {}\n',
    "syscall": "Simple syscall: {} microseconds\n",
    "exec": "Process fork+execve: {} microseconds\n",
    "pipe": STRESS_NG,
    "copy": "33.5544 MB in 0.0729 secs, {} MB/sec\n",
    "mem-bandwidth": "16.78 {}\n",
}

decimals = st.decimals("0.0001", "1e9", places=4).map("{:f}".format)
samples = st.lists(st.integers(1, 50_000), min_size=1, max_size=30)


def cyclictest_report(threads: list[list[int]]) -> str:
    report = {
        "file_version": 1,
        "thread": {
            str(n): {
                "histogram": Counter(times),
                "cycles": len(times),
                "min": min(times),
                "max": max(times),
                "avg": round(statistics.mean(times), 2),
            }
            for n, times in enumerate(threads)
        },
    }
    return json.dumps(report, separators=(",", ":"))


@SEEDED
@given(st.sampled_from(sorted(OUTPUTS)), decimals)
def test_the_result_is_taken_and_no_other_number(row: str, number: str) -> None:
    assert ROWS[row].parse(OUTPUTS[row].format(number)).value == float(number)


@pytest.mark.parametrize("row", OUTPUTS)
def test_a_result_that_is_absent_zero_or_twice_there_is_refused(row: str) -> None:
    output = OUTPUTS[row]
    for text in (output.format("nan"), output.format("0.00"), output.format(7) * 2):
        with pytest.raises(HarnessError, match="expected one result"):
            ROWS[row].parse(text)


@pytest.mark.parametrize("row", ROWS)
def test_an_error_message_is_quoted(row: str) -> None:
    with pytest.raises(HarnessError, match="line 2: not found"):
        ROWS[row].parse("sh: line 2: not found\n")


def test_an_exit_costs_its_share_of_the_total() -> None:
    assert ROWS["exit-64"].parse("/sys/module/exit_bench/parameters/total:3680\n").value == 57.5


@SEEDED
@given(st.lists(samples, min_size=1, max_size=5), st.integers(1, 100))
def test_cyclictest_weighs_each_sample_alike(threads: list[list[int]], width: int) -> None:
    folded = "\n".join(textwrap.wrap(cyclictest_report(threads), width))
    run = parsers.cyclictest(f"WARN: stat /dev/cpu_dma_latency failed\n{folded}")
    every = [time for times in threads for time in times]
    assert run.value == pytest.approx(statistics.mean(every), abs=0.011)
    assert run.maximum == max(every)
    assert run.histogram == Counter(every)


@SEEDED
@given(samples, st.data())
def test_a_report_that_is_cut_short_is_refused(times: list[int], data: st.DataObject) -> None:
    report = cyclictest_report([times])
    with pytest.raises(HarnessError, match="samples of cyclictest"):
        parsers.cyclictest(report[: data.draw(st.integers(0, len(report) - 1))])


@pytest.mark.parametrize(
    "report",
    [
        '{"thread":{}}',
        '{"thread":[]}',
        '{"thread":{"0":{"cycles":0,"avg":0,"max":0}}}',
        '{"thread":{"0":{"cycles":5,"avg":0,"max":0}}}',
        '{"thread":{"0":{"cycles":5,"avg":null,"max":3}}}',
    ],
)
def test_a_report_without_latencies_is_refused(report: str) -> None:
    with pytest.raises(HarnessError, match="samples of cyclictest"):
        parsers.cyclictest(report)


@SEEDED
@given(st.dictionaries(st.sampled_from(["total", "virt_irq", "psci"]), st.integers(0, 2**64)))
def test_exit_counters(counters: dict[str, int]) -> None:
    directory = "/sys/devices/jailhouse/cells/1/statistics"
    text = "".join(f"{directory}/vmexits_{name}:{n}\n" for name, n in counters.items())
    assert parsers.exit_counters(text) == counters
