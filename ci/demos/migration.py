# SPDX-License-Identifier: GPL-2.0-only
"""An image filter moves between two cells, and nobody notices."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ci import rt_cells
from ci.harness import INMATES, progress

from . import _timeline, expect, say, show

PORTS = ("arm64", "x86", "riscv")
FRAMES, MOVES, PERIOD_MS, BYSTANDERS_JOBS = 100, 4, 20, 200
SIDE = 64
JITTER_MS = 1
"""The cells share the emulator's clock, so each may have to wait for the other's turn."""


def _checksums() -> Iterator[int]:
    """As inmates/rtos/demos/filter.c would give them, if it stayed in one cell."""
    image = [[0] * SIDE for _ in range(SIDE)]
    for number in range(FRAMES):
        image[number * 7 % SIDE][number * 13 % SIDE] = 255
        image = [
            [
                (4 * at + row[x - 1] + row[(x + 1) % SIDE] + above[x] + below[x] + 4) // 8
                for x, at in enumerate(row)
            ]
            for above, row, below in zip(
                image[-1:] + image[:-1], image, image[1:] + image[:1], strict=True
            )
        ]
        checksum = 0
        for pixel in (pixel for row in image for pixel in row):
            checksum = (checksum * 31 + pixel) % 2**32
        yield checksum


def main(arch: str) -> None:
    progress("booting Debian's unmodified kernel, on a clock that counts instructions")
    with rt_cells.counted(arch, cpus=3) as machine:
        say("Two cells each have a bystander. After every 20 frames, a filter goes to the other.")
        rt_cells.create(machine, ["left", "right"], ["left,right"], show)
        cmdlines = {"left": rt_cells.SETTLE, "right": "second"}
        rt_cells.start(machine, f"{INMATES}/rt-migration.bin", cmdlines, show)
        logs = {name: rt_cells.await_log(machine, name, "done", 6) for name in cmdlines}
        show(machine, "jailhouse disable")

    lines = re.findall(r"(?m)^frame: (\d+) (\d+) (\d+)", "".join(logs.values()))
    frames = sorted((int(number), int(time), int(checksum)) for number, time, checksum in lines)
    gaps = [(later[1] - earlier[1]) / 1e6 for earlier, later in pairwise(frames)]
    found = {name: rt_cells.results(log) for name, log in logs.items()}
    moves = sum(each["moves"] for each in found.values())
    print(f"\nThe filter has moved {moves} times, and made {len(frames)} frames.")
    print(f"They came every {min(gaps):.3f} to {max(gaps):.3f} ms.")
    for name, each in found.items():
        print(
            f"The {name} bystander has done {each['jobs']} jobs, {each['late_jobs']} of them late."
        )
    _timeline.draw(arch, "migration", "A filter moves to another cell", logs)

    expect(moves == MOVES, "it has not made all moves")
    expect([frame[2] for frame in frames] == list(_checksums()), "a frame is lost, twice or wrong")
    expect(all(abs(gap - PERIOD_MS) <= JITTER_MS for gap in gaps), "the frame rate has changed")
    outcomes = {(each["jobs"], each["late_jobs"]) for each in found.values()}
    expect(outcomes == {(BYSTANDERS_JOBS, 0)}, "a bystander has suffered")
