# SPDX-License-Identifier: GPL-2.0-only
"""Memory and a CPU move between two Linux cells while both run."""

from ci.harness import Machine, progress
from ci.linux_cell import PATIENCE, CellShell

from . import expect, inside, say, show

PORTS = ("arm64", "riscv")
LINUX = (
    "jailhouse cell linux /boot/vmlinuz -i /boot/initrd-cell -c cma=0 --detach "
    "--memory 160M --min-memory 96M --pool 256M --spare-cpus 1"
)
SPARE = "/sys/devices/system/cpu/cpu1/online"


def _boot(machine: Machine, name: str) -> CellShell:
    show(machine, f"{LINUX} --name {name}")
    shell = CellShell.attach(machine, name)
    shell.wait_for_boot()
    return shell


def _megabytes(shell: CellShell) -> int:
    return int(inside(shell, "grep MemTotal /proc/meminfo").split()[1]) // 1024


def main(arch: str) -> None:
    progress("booting Debian's unmodified kernel in QEMU")
    with Machine(arch=arch, timeout=3 * PATIENCE) as machine:
        say("Two cells share a pool of 256 MiB and CPU 1. The first makes room for the second.")
        show(machine, "jailhouse enable --auto --memory 256M")
        left = _boot(machine, "left")
        show(machine, "jailhouse cell memory left 96M")
        right = _boot(machine, "right")

        say("64 MiB move from right to left, which prints its memory before and after.")
        before = _megabytes(left)
        show(machine, "jailhouse cell memory right 96M")
        show(machine, "jailhouse cell memory left 160M")
        expect(_megabytes(left) == before + 64, "left has not grown")
        show(machine, "jailhouse cell memory right")

        say("Left claims the spare by ordinary CPU hotplug. Right is refused while that lasts.")
        expect(inside(left, f"echo 1 >{SPARE}; nproc") == "2\n", "left has no second CPU")
        show(machine, "jailhouse cell cpus left")
        expect(inside(right, f"echo 1 >{SPARE}; nproc").endswith("1\n"), "right has it too")

        say("Left returns it, and right gets it.")
        inside(left, f"echo 0 >{SPARE}")
        expect(inside(right, f"echo 1 >{SPARE}; nproc") == "2\n", "right has no second CPU")
        show(machine, "jailhouse cell list")
        show(machine, "jailhouse disable")
