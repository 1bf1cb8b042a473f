# SPDX-License-Identifier: GPL-2.0-only
"""From what each tool prints to numbers."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ci.harness import HarnessError
from ci.harness.report import tail


@dataclass(frozen=True)
class Reading:
    values: tuple[float, ...]
    """One for each run."""
    maximum: float | None = None
    """The worst single sample, if the tool says."""
    histogram: Mapping[int, int] = field(default_factory=dict)


Parser = Callable[[str], Reading]


def _unreadable(what: str, text: str) -> HarnessError:
    return HarnessError(f"found no {what} in:\n{tail(text)}")


def numbers(pattern: str) -> Parser:
    """Take the number that stands for NUMBER in the pattern, from each line that matches."""
    expression = re.compile(pattern.replace("NUMBER", r"(\d+(?:\.\d+)?)"), re.MULTILINE)

    def parse(text: str) -> Reading:
        values = tuple(map(float, expression.findall(text)))
        if not values or not all(values):
            raise _unreadable(f"result above 0 like {pattern!r}", text)
        return Reading(values)

    return parse


def cyclictest(text: str) -> Reading:
    """Its JSON report. The value is the mean over all samples of all threads."""
    try:
        report = json.loads(text[text.index("{") :].replace("\n", ""))
        threads = report["thread"].values()
        samples = sum(thread["cycles"] for thread in threads)
        mean = sum(thread["avg"] * thread["cycles"] for thread in threads) / samples
    except (ValueError, KeyError, ZeroDivisionError):
        raise _unreadable("samples of cyclictest", text) from None
    histogram: Counter[int] = Counter()
    for thread in threads:
        histogram.update({int(latency): n for latency, n in thread.get("histogram", {}).items()})
    worst = max(thread["max"] for thread in threads)
    return Reading((round(mean, 2),), worst, dict(sorted(histogram.items())))


def stress_ng(stressor: str) -> Parser:
    """Operations per second of real time: the fifth number of --metrics-brief."""
    return numbers(rf"\] {stressor}(?: +[\d.]+){{4}} +NUMBER")


def exit_counters(text: str) -> dict[str, int]:
    return {name: int(count) for name, count in re.findall(r"vmexits_(\w+):(\d+)", text)}


hackbench = numbers(r"^Time: NUMBER$")
lat_ctx = numbers(r"^\d+ NUMBER$")
microseconds = numbers(r": NUMBER microseconds$")
megabytes_per_second = numbers(r" NUMBER MB/sec$")
bw_mem = numbers(r"^[\d.]+ NUMBER$")
