# SPDX-License-Identifier: GPL-2.0-only
"""Cells with the real-time kernel, on the instruction clock: for demos, tests and benchmarks."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ci.harness import HarnessError, Machine, Result

SETTLE = "settle-ms=3000"
"""Root's instructions count on the same clock, so a cell waits until Linux has nothing to do."""
BOARDS = {"riscv": "virt-aia"}
DIRECT = {"arm64": "--irq trusted-sgi"}
"""Elsewhere, on those boards, interrupts are direct anyway."""
PATIENCE = 900

Run = Callable[[Machine, str], Result]


def quietly(machine: Machine, command: str) -> Result:
    return machine.run(command, PATIENCE).check()


def counted(arch: str, **options: Any) -> Machine:
    options = {"board": BOARDS.get(arch, ""), **options}
    return Machine(arch=arch, icount=True, warm=True, timeout=2 * PATIENCE, **options)


def create(
    machine: Machine,
    cells: Sequence[str],
    links: Sequence[str],
    run: Run = quietly,
    options: Mapping[str, str] = {},
) -> None:
    """Generates their configs, enables the hypervisor, and creates them."""
    shape = f"--memory 16M {DIRECT.get(machine.arch, '')}".strip()
    words = [f"--cell {name} {shape} {options.get(name, '')}".strip() for name in cells]
    words += [f"--link {each}" for each in links]
    run(machine, f"jailhouse config create /tmp/rt.c {' '.join(words)} >/dev/null")
    run(machine, "jailhouse enable /tmp/rt.cell")
    for name in cells:
        run(machine, f"jailhouse cell create /tmp/rt-{name}.cell")


def start(machine: Machine, image: str, cmdlines: Mapping[str, str], run: Run = quietly) -> None:
    for name, cmdline in cmdlines.items():
        shown = quietly(machine, f"jailhouse cell show {name} --json").stdout
        entry = json.loads(shown)["reset_address"]
        run(machine, f"jailhouse cell load {name} {image} -s '{cmdline}' -a {entry + 0x1000:#x}")
    run(machine, " && ".join(f"jailhouse cell start {name}" for name in cmdlines))


def await_log(machine: Machine, name: str, last_line: str, quiet_seconds: float) -> str:
    """Root sleeps for so long before it first looks."""
    quietly(machine, f"sleep {quiet_seconds}")
    for _ in range(20):
        log = quietly(machine, f"jailhouse cell console {name}").stdout.replace("\r", "")
        if re.search(f"(?m)^{last_line}", log):
            return log
        quietly(machine, "sleep 2")
    raise HarnessError(f'cell "{name}" has not printed "{last_line}":\n{log}')


def results(log: str) -> dict[str, int]:
    lines = " ".join(re.findall(r"(?m)^result: (.*)", log))
    return {key: int(value) for key, value in re.findall(r"(\w+)=(-?\d+)", lines)}
