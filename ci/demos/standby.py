# SPDX-License-Identifier: GPL-2.0-only
"""A control loop loses its cell, and a hot standby goes on."""

from ci import rt_cells
from ci.harness import INMATES, Machine, progress

from . import _timeline, expect, say, show

PORTS = ("arm64", "x86", "riscv")
CELLS = ("plant", "primary", "standby")
LINKS = ("plant,primary", "plant,standby", "primary,standby")
FAULTS = {"crash": "makes a wild access", "hang": "has its task hang, while its cell runs on"}
SECONDS = 10


def main(arch: str) -> None:
    progress("booting Debian's unmodified kernel, on a clock that counts instructions")
    with rt_cells.counted(arch) as machine:
        say("One cell simulates a plant. Two run its controller, which knows nothing of that.")
        rt_cells.create(machine, CELLS, LINKS, show)
        for fault, deed in FAULTS.items():
            say(f"Halfway, the primary {deed}.")
            _run(machine, fault, deed)
        show(machine, "jailhouse disable")


def _run(machine: Machine, fault: str, deed: str) -> None:
    for name in CELLS:
        rt_cells.quietly(machine, f"jailhouse cell shutdown {name}")
    cmdlines = {name: f"role={name} {fault=!s} {rt_cells.SETTLE}" for name in CELLS}
    earlier = {n: rt_cells.quietly(machine, f"jailhouse cell console {n}").stdout for n in CELLS}
    rt_cells.start(machine, f"{INMATES}/rt-standby.bin", cmdlines, show)
    rt_cells.quietly(machine, f"sleep {SECONDS}")
    logs = {
        name: rt_cells.await_log(machine, name, "done", 0).removeprefix(old.replace("\r", ""))
        for name, old in earlier.items()
    }
    listing = show(machine, "jailhouse cell list").stdout
    expect(("failed" in listing) == (fault == "crash"), "the primary has not failed so")

    found = rt_cells.results(logs["plant"])
    error = found["worst_error"] / found["setpoint"]
    print(f"The plant has missed {found['missed']} of {found['periods']} commands,", end=" ")
    print(f"and has stayed within {error:.2%} of its setpoint.")
    _timeline.draw(machine.arch, f"standby-{fault}", f"The primary {deed}", logs)
    expect(found["missed"] <= 1, "more than one period was missed")
    expect(error < 0.01, "the plant has left its setpoint")
