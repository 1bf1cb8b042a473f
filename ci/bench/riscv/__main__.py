# SPDX-License-Identifier: GPL-2.0-only
"""make bench ARCH=riscv."""

import argparse

from ci.bench import manual
from ci.harness import run_main

from . import report
from .measure import PLIC, measure


def main() -> int:
    parser = argparse.ArgumentParser(
        prog=f"python3 -m {report.WRITER}", description="Count instructions."
    )
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--quick", action="store_true", help="only the first table")
    either.add_argument("--update-manual", action="store_true", help="rewrite its tables")
    options = parser.parse_args()

    found = {hardware: measure(hardware) for hardware in ([PLIC] if options.quick else report.ROWS)}
    print(text := report.text(found), flush=True)
    if options.update_manual:
        manual.update(text, report.WRITER)
    problems = list(report.problems(found))
    print("\n".join(problems) or "Every target is met, with the exit counters on.")
    return int(bool(problems))


run_main(main)
