# SPDX-License-Identifier: GPL-2.0-only
"""make soak. For other numbers: ci/run python3 -m ci.soak --help"""

import argparse
import functools
import itertools
import os
import time
from collections.abc import Callable

from ci.descriptors import MODES
from ci.harness import HarnessError, Machine, progress, run_main
from ci.harness.arch import DEFAULT_ARCH, find_arch, find_board

from . import Plan, Totals, exchange, soak, system_of
from .faults import DEVICES, Devices, vandalize
from .storm import storm

DAY = 24 * 3600
MESSAGES_PER_RESTART = 5000
WITHOUT_EXITS = {
    ("arm64", "virt"): [
        ("library", "trusted"),
        ("FreeRTOS", "trusted with SGIs"),
        ("Linux", "trusted"),
    ],
    ("x86", "q35"): [("library", "trusted")],
    ("riscv", "virt-aia"): [("library", "virtual")],
}
"""By port and board. In xAPIC mode or with a PLIC, the end of each interrupt is an exit."""
BOARDS = {"riscv": ["virt", "virt-aia", "virt-pmp"]}
"""For a port whose first board is not enough."""

Boot = Callable[..., Machine]


def show(title: str, started: float, totals: Totals) -> None:
    print(f"Emulated, {title}, {time.monotonic() - started:.0f} s:")
    for name, value in totals.items():
        print(f"  {name.replace('_', ' '):32}{value:12}", flush=True)


def run_lives(boot: Boot, plan: Plan) -> None:
    clock = "one instruction clock" if plan.counted else "CPUs in parallel"

    def report(totals: Totals) -> None:
        if totals["enables"] % 10 == 0:
            progress(f"{clock}: {totals['enables']} of {plan.enables} enables")

    with boot(**plan.options) as machine:
        show(f"with {clock}, seed {plan.seed}", time.monotonic(), soak(machine, plan, report))


def run_messages(boot: Boot, messages: int, seed: int) -> None:
    rounds = itertools.count(1)

    def report(totals: Totals) -> None:
        if next(rounds) % 20 == 0:
            progress(f"ivshmem: {2 * totals['messages_to_root']} of {messages} messages")

    restarts = messages // MESSAGES_PER_RESTART
    with boot() as machine:
        started = time.monotonic()
        show(f"ivshmem, seed {seed}", started, exchange(machine, messages, restarts, seed, report))


def run_storms(boot: Boot, interrupts: int) -> None:
    with boot() as machine:
        machine.put("/tmp/system.cell", bytes(system_of(machine)))
        machine.run("jailhouse enable /tmp/system.cell").check()
        for guest, mode in WITHOUT_EXITS[machine.arch, machine.board]:
            started = time.monotonic()
            outcome = storm(machine, guest, MODES[mode], interrupts)
            counts = {"timer_interrupts": outcome.timer, "device_interrupts": outcome.device}
            show(f"{guest}, {mode}", started, {**counts, "exits": sum(outcome.exits.values())})
            if outcome.exits:
                raise HarnessError(f"{guest} has had exits: {outcome.exits}")


def run_faults(boot: Boot, devices: Devices | None, faults: int, seed: int) -> None:
    def report(totals: Totals) -> None:
        progress(f"faults: {totals['wild_access']} of {faults} of each kind")

    with boot(**devices.options if devices else {}) as machine:
        started = time.monotonic()
        show(f"faults, seed {seed}", started, vandalize(machine, devices, faults, seed, report))


def run_all(options: argparse.Namespace, board: str) -> None:
    # Each wait has a limit of its own.
    boot = functools.partial(Machine, arch=options.arch, board=board, hardened=True, timeout=DAY)

    for enables, counted in (options.enables, False), (options.counted_enables, True):
        if enables > 0:
            run_lives(boot, Plan(enables, options.lives_per_enable, options.seed, counted))
    if options.messages > 1:
        run_messages(boot, options.messages, options.seed)
    if options.interrupts > 1 and (options.arch, board) in WITHOUT_EXITS:
        run_storms(boot, options.interrupts)
    if options.faults > 0:
        run_faults(boot, DEVICES.get((options.arch, board)), options.faults, options.seed)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m ci.soak", description="Soak the hypervisor.")
    parser.add_argument("--arch", default=os.environ.get("ARCH", DEFAULT_ARCH), help="or $ARCH")
    parser.add_argument(
        "--board", default="", help="q35, q35-xapic; on riscv virt, virt-aia, virt-pmp"
    )
    parser.add_argument("--enables", type=int, default=200, help="with CPUs in parallel")
    parser.add_argument("--counted-enables", type=int, default=10, help="on the instruction clock")
    parser.add_argument("--lives-per-enable", type=int, default=10)
    parser.add_argument("--messages", type=int, default=1_000_000, help="over ivshmem")
    parser.add_argument("--interrupts", type=int, default=1_000_000, help="in each direct guest")
    parser.add_argument("--faults", type=int, default=10_000, help="of each kind")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    names = [options.board] if options.board else BOARDS.get(options.arch, [""])
    for name in names:
        if len(names) > 1:
            print(f"On {name}:")
        run_all(options, find_board(find_arch(options.arch), name).name)
    print("No hang, leak, escape, lost CPU or tick, wrong message, or exit for a direct interrupt.")
    return 0


run_main(main)
