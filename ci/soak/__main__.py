# SPDX-License-Identifier: GPL-2.0-only
"""make soak. For other numbers: ci/run python3 -m ci.soak --help"""

import argparse
import itertools
import time

from ci.descriptors import MODES
from ci.harness import CELLS, HarnessError, Machine, progress, run_main

from . import Plan, Totals, exchange, soak
from .faults import vandalize
from .storm import storm

MESSAGES_PER_RESTART = 5000
WITHOUT_EXITS = (("library", "trusted"), ("FreeRTOS", "trusted with SGIs"), ("Linux", "trusted"))


def show(title: str, started: float, totals: Totals) -> None:
    print(f"Emulated, {title}, {time.monotonic() - started:.0f} s:")
    for name, value in totals.items():
        print(f"  {name.replace('_', ' '):32}{value:12}", flush=True)


def run_lives(plan: Plan) -> None:
    clock = "one instruction clock" if plan.counted else "CPUs in parallel"

    def report(totals: Totals) -> None:
        if totals["enables"] % 10 == 0:
            progress(f"{clock}: {totals['enables']} of {plan.enables} enables")

    show(f"with {clock}, seed {plan.seed}", time.monotonic(), soak(plan, report))


def run_messages(messages: int, seed: int) -> None:
    rounds = itertools.count(1)

    def report(totals: Totals) -> None:
        if next(rounds) % 20 == 0:
            progress(f"ivshmem: {2 * totals['messages_to_root']} of {messages} messages")

    restarts = messages // MESSAGES_PER_RESTART
    show(f"ivshmem, seed {seed}", time.monotonic(), exchange(messages, restarts, seed, report))


def run_storms(interrupts: int) -> None:
    with Machine(timeout=3600) as machine:
        machine.run(f"jailhouse enable {CELLS}/qemu-arm64.cell").check()
        for guest, mode in WITHOUT_EXITS:
            started = time.monotonic()
            outcome = storm(machine, guest, MODES[mode], interrupts)
            counts = {"timer_interrupts": outcome.timer, "device_interrupts": outcome.device}
            show(f"{guest}, {mode}", started, {**counts, "exits": sum(outcome.exits.values())})
            if outcome.exits:
                raise HarnessError(f"{guest} has had exits: {outcome.exits}")


def run_faults(faults: int, seed: int) -> None:
    def report(totals: Totals) -> None:
        progress(f"faults: {totals['wild_access']} of {faults} of each kind")

    show(f"faults, seed {seed}", time.monotonic(), vandalize(faults, seed, report))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m ci.soak", description="Soak the hypervisor.")
    parser.add_argument("--enables", type=int, default=200, help="with CPUs in parallel")
    parser.add_argument("--counted-enables", type=int, default=10, help="on the instruction clock")
    parser.add_argument("--lives-per-enable", type=int, default=10)
    parser.add_argument("--messages", type=int, default=1_000_000, help="over ivshmem")
    parser.add_argument("--interrupts", type=int, default=1_000_000, help="in each direct guest")
    parser.add_argument("--faults", type=int, default=10_000, help="of each kind")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    for enables, counted in (options.enables, False), (options.counted_enables, True):
        if enables > 0:
            run_lives(Plan(enables, options.lives_per_enable, options.seed, counted))
    if options.messages > 1:
        run_messages(options.messages, options.seed)
    if options.interrupts > 1:
        run_storms(options.interrupts)
    if options.faults > 0:
        run_faults(options.faults, options.seed)
    print("No hang, leak, escape, lost CPU or tick, wrong message, or exit for a direct interrupt.")
    return 0


run_main(main)
