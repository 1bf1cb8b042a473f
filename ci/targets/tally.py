# SPDX-License-Identifier: GPL-2.0-only
"""Counting the checks that pass and fail."""

import re
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree


@dataclass(frozen=True)
class Tally:
    passed: int = 0
    failed: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.passed + other.passed, self.failed + other.failed)

    def __str__(self) -> str:
        return f"{self.passed} passed, {self.failed} failed"

    def given(self, status: int) -> "Tally":
        """Count a runner that crashed, or that ran nothing, as a failure."""
        if (status or not self.passed) and not self.failed:
            return Tally(self.passed, 1)
        return self


def from_summary(output: str) -> Tally:
    """Read the last line of the form `N passed, N failed`."""
    found = re.findall(r"^(\d+) passed, (\d+) failed$", output, re.MULTILINE)
    return Tally(*map(int, found[-1])) if found else Tally()


def from_junit(report: Path) -> Tally:
    if not report.exists():
        return Tally()
    outcomes = [{part.tag for part in case} for case in ElementTree.parse(report).iter("testcase")]
    return Tally(
        passed=sum(not tags & {"failure", "error", "skipped"} for tags in outcomes),
        failed=sum(bool(tags & {"failure", "error"}) for tags in outcomes),
    )
