# SPDX-License-Identifier: GPL-2.0-only
"""make soak. For other numbers: ci/run python3 -m ci.soak --help"""

import argparse
import time

from ci.harness import progress, run_main

from . import Plan, Totals, soak


def run(plan: Plan) -> None:
    clock = "one instruction clock" if plan.counted else "CPUs in parallel"
    started = time.monotonic()

    def report(totals: Totals) -> None:
        if totals["enables"] % 10 == 0:
            progress(f"{clock}: {totals['enables']} of {plan.enables} enables")

    totals = soak(plan, report)
    print(f"Emulated, with {clock}, seed {plan.seed}, {time.monotonic() - started:.0f} s:")
    for name, value in totals.items():
        print(f"  {name.replace('_', ' '):32}{value:12}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m ci.soak", description="Soak the hypervisor.")
    parser.add_argument("--enables", type=int, default=200, help="with CPUs in parallel")
    parser.add_argument("--counted-enables", type=int, default=10, help="on the instruction clock")
    parser.add_argument("--lives-per-enable", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    for enables, counted in (options.enables, False), (options.counted_enables, True):
        if enables > 0:
            run(Plan(enables, options.lives_per_enable, options.seed, counted))
    print("No hang, leak, lost CPU or missed tick.")
    return 0


run_main(main)
