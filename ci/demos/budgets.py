# SPDX-License-Identifier: GPL-2.0-only
"""The real-time kernel keeps a task's deadlines beside a hog and an interrupt storm."""

import re

from ci import rt_cells
from ci.harness import INMATES, progress

from . import _timeline, expect, say, show

PORTS = ("arm64", "x86", "riscv")
JOBS, PERIOD = 10_000, 0.005
SETTLE_SECONDS = 45
"""Until Linux has done the work that its boot defers. The clock skips that wait."""
VCPUS = ("storm", "sensor", "control", "hog")
SLOWER = "-icount shift=3,sleep=off"
"""The CPU is never idle, and at full speed the emulator would take eight times as long."""


def main(arch: str) -> None:
    progress("booting Debian's unmodified kernel, on a clock that counts instructions")
    with rt_cells.counted(arch, cpus=2, qemu=SLOWER) as machine:
        say("One cell runs a task with 2 ms in every 5, a hog, and a device that never rests.")
        rt_cells.create(machine, ["rt"], [], show)
        cmdline = f"jobs={JOBS} settle-ms={SETTLE_SECONDS * 1000}"
        rt_cells.start(machine, f"{INMATES}/rt-budgets.bin", {"rt": cmdline}, show)
        log = rt_cells.await_log(machine, "rt", "done", SETTLE_SECONDS + JOBS * PERIOD + 1)
        show(machine, "jailhouse disable")

    found = rt_cells.results(log)
    print("\n", *re.findall(r"(?m)^A further.*\n.*\n", log), sep="", end="")
    print(f"Missed: {found['missed']} of {found['deadlines']:,} deadlines.", end=" ")
    print(f"The longest job took {found['worst_ns'] / 1e6:.2f} ms.")
    print(f"Interrupts served: {found['interrupts']:,}")
    shares = {name: found[f"{name}_had"] / found[f"{name}_due"] for name in VCPUS}
    for name, share in shares.items():
        print(f"{name:8} has had {share:7.2%} of its budget")
    _timeline.draw(arch, "budgets", "A task beside a hog and an interrupt storm", {"rt": log})
    expect((found["deadlines"], found["missed"]) == (JOBS, 0), "deadlines were missed")
    expect(found["interrupts"] > JOBS, "there was no storm")
    expect(all(abs(share - 1) <= 0.01 for share in shares.values()), "a share is off by over 1%")
