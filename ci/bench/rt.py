# SPDX-License-Identifier: GPL-2.0-only
"""The real-time kernel's part of make bench: its switches beside FreeRTOS's, and its messages."""

import argparse
import re

from ci import rt_cells
from ci.bench import manual
from ci.bench.results import table
from ci.harness import INMATES, Machine, progress, run_main
from ci.harness.freertos import build_freertos

WRITER = "ci.bench.rt"
ARCH = "arm64"
MOST_TIMES_FREERTOS = 2
PATHS = {
    "switch": ("Semaphore, to another thread", "switch"),
    "switch-vcpu": ("The same, of another VCPU", "switch"),
    "switch-program": ("The same, of a program", ""),
    "interrupt": ("Interrupt, to its thread", "interrupt"),
}
"""Each has its title, and its like in FreeRTOS, which has no address spaces."""
PERCENTS = (1, 5, 25)

Counts = dict[str, int]


def _counts(machine: Machine, cell: str, last_line: str) -> Counts:
    log = rt_cells.await_log(machine, cell, last_line, 6)
    return {name: int(count) for name, count in re.findall(r"(?m)^bench: (\S+) (\d+)", log)}


def _switches(machine: Machine, image: str) -> Counts:
    progress(f"measuring {image}")
    rt_cells.create(machine, ["a"], [])
    rt_cells.start(machine, image, {"a": rt_cells.SETTLE})
    counts = _counts(machine, "a", "bench: done")
    rt_cells.quietly(machine, "jailhouse disable")
    return counts


def _messages(machine: Machine) -> Counts:
    progress("measuring messages")
    rt_cells.create(machine, ["a", "b"], ["a,b", "a,b"])
    rt_cells.start(machine, f"{INMATES}/tests/rt-peer.bin", {"b": "second", "a": "test=bench"})
    return _counts(machine, "a", "SUMMARY")


def _switch_row(name: str, ours: Counts, theirs: Counts) -> dict[str, str]:
    title, like = PATHS[name]
    return {
        "Path": title,
        "Ours": f"{ours[name]:,}",
        "FreeRTOS": f"{theirs[like]:,}" if like else "",
        "Ratio": f"{ours[name] / theirs[like]:.2f}" if like else "",
    }


def _message_row(size: int, counts: Counts) -> dict[str, str]:
    streams = {f"At {share}%": f"{counts[f'stream-{size}-{share}']:,}" for share in PERCENTS}
    return {"Bytes": f"{size:,}", "One way": f"{counts[f'message-{size}']:,}", **streams}


def main() -> int:
    parser = argparse.ArgumentParser(prog=f"python3 -m {WRITER}", description="Count instructions.")
    parser.add_argument("--update-manual", action="store_true", help="rewrite its tables")
    options = parser.parse_args()

    freertos = build_freertos(ARCH) / "freertos-bench.bin"
    with rt_cells.counted(ARCH, cpus=3) as machine:
        machine.put("/tmp/freertos.bin", freertos)
        ours = _switches(machine, f"{INMATES}/tests/rt-bench.bin")
        theirs = _switches(machine, "/tmp/freertos.bin")
        messages = _messages(machine)
    sizes = [int(name.partition("-")[2]) for name in messages if name.startswith("message-")]
    text = (
        f"### Switches\n\n{table([_switch_row(name, ours, theirs) for name in PATHS])}\n"
        f"### A message between two cells\n\n{table([_message_row(n, messages) for n in sizes])}"
    )
    print(text, flush=True)
    if options.update_manual:
        manual.update(text, WRITER)
    misses = [
        f"{title}: over {MOST_TIMES_FREERTOS} times FreeRTOS's count"
        for name, (title, like) in PATHS.items()
        if like and ours[name] > MOST_TIMES_FREERTOS * theirs[like]
    ]
    print("\n".join(misses) or f"Each is within {MOST_TIMES_FREERTOS} times FreeRTOS's count.")
    return int(bool(misses))


run_main(main)
