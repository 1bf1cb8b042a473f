# SPDX-License-Identifier: GPL-2.0-only
"""From what one run of each tool prints to numbers."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ci.harness import HarnessError
from ci.harness.report import tail


@dataclass(frozen=True)
class Run:
    value: float
    maximum: int | None = None
    """The worst single sample, if the tool says."""
    histogram: Mapping[int, int] = field(default_factory=dict)


Parser = Callable[[str], Run]


def _unreadable(what: str, text: str) -> HarnessError:
    return HarnessError(f"expected {what} in:\n{tail(text)}")


def number(pattern: str) -> Parser:
    """Take the number that stands for NUMBER in the pattern, which must match once."""
    expression = re.compile(pattern.replace("NUMBER", r"(\d+(?:\.\d+)?)"), re.MULTILINE)

    def parse(text: str) -> Run:
        values = [float(value) for value in expression.findall(text)]
        if len(values) != 1 or not values[0]:
            raise _unreadable(f"one result above 0 like {pattern!r}", text)
        return Run(values[0])

    return parse


def cyclictest(text: str) -> Run:
    """Its JSON report, with newlines anywhere. The value is the mean over all threads' samples."""
    histogram: Counter[int] = Counter()
    try:
        threads = json.loads(text[text.index("{") :].replace("\n", ""))["thread"].values()
        samples = sum(thread["cycles"] for thread in threads)
        mean = sum(thread["avg"] * thread["cycles"] for thread in threads) / samples
        worst = max(thread["max"] for thread in threads)
        for thread in threads:
            histogram.update({int(time): n for time, n in thread.get("histogram", {}).items()})
    except (ValueError, KeyError, TypeError, AttributeError, ZeroDivisionError):
        mean = 0
    if mean <= 0:
        raise _unreadable("samples of cyclictest", text)
    return Run(round(mean, 2), worst, histogram)


def stress_ng(stressor: str) -> Parser:
    """Operations per second of real time: the fifth number of --metrics-brief."""
    return number(rf"\] {stressor}(?: +[\d.]+){{4}} +NUMBER")


def exit_counters(text: str) -> Counter[str]:
    return Counter({name: int(n) for name, n in re.findall(r"vmexits_(\w+):(\d+)", text)})


hackbench = number(r"^Time: NUMBER$")
lat_ctx = number(r"^\d+ NUMBER$")
microseconds = number(r": NUMBER microseconds$")
megabytes_per_second = number(r" NUMBER MB/sec$")
bw_mem = number(r"^[\d.]+ NUMBER$")
