# SPDX-License-Identifier: GPL-2.0-only
"""Debian's kernel boots a second time, in a cell, with a generated device tree or ACPI."""

from ci.harness import Machine, progress
from ci.linux_cell import DEMO_CELLS, PATIENCE, CellShell, demo_config, system_config

from . import expect, inside, say, show

PORTS = ("arm64", "x86", "riscv")
CPUS = "/sys/devices/system/cpu"
GENERATED = {"arm64": "device tree is", "x86": "ACPI tables are", "riscv": "device tree is"}
LOG_LINES = {
    "arm64": "model|smp:|Memory:|ttyAMA0 at",
    "x86": "CLLBLK|smp:|Memory:|ttyS0 at",
    "riscv": "model|smp:|Memory:|plic|ttyS0 at",
}


def main(arch: str) -> None:
    cell = DEMO_CELLS[arch]
    progress("booting Debian's unmodified kernel in QEMU")
    with Machine(arch=arch, timeout=3 * PATIENCE) as machine:
        say(f"Boot the same kernel again, on two of the four CPUs. Its {GENERATED[arch]} made now.")
        show(machine, f"jailhouse enable {system_config(machine)}")
        config = demo_config(machine)
        show(machine, f"jailhouse cell linux {config} /boot/vmlinuz -i /boot/initrd-cell")
        shell = CellShell.attach(machine, cell)
        shell.wait_for_boot()
        show(machine, "jailhouse cell list")
        show(machine, f"jailhouse cell console {cell} | grep -E '{LOG_LINES[arch]}'")

        say(f'"jailhouse cell console {cell} --attach" leads to its shell.')
        release = machine.run("uname -r").stdout
        expect(inside(shell, "uname -r") == release, "the cell runs another kernel")
        expect(inside(shell, "nproc") == "2\n", "the cell does not have two CPUs")
        driver = inside(shell, "cat /sys/class/uio/uio0/name")
        expect(driver == "uio_ivshmem\n", "the cell has no ivshmem device")

        say("It unplugs a CPU and plugs it in again.")
        for online, cpus in ((0, "0\n"), (1, "0-1\n")):
            inside(shell, f"echo {online} >{CPUS}/cpu1/online")
            expect(inside(shell, f"cat {CPUS}/online") == cpus, "CPU hotplug did not work")

        say("Powering off ends only the cell, and root takes its CPUs back.")
        print("cell$ poweroff", flush=True)
        shell.type("poweroff")
        stopped = f"until jailhouse cell list | grep -q '{cell} *shut down'; do sleep 1; done"
        machine.run(stopped, PATIENCE).check()
        show(machine, "jailhouse cell list")
        show(machine, f"jailhouse cell destroy {cell}")
        expect(show(machine, "nproc").stdout == "4\n", "root does not have its CPUs back")
        show(machine, "jailhouse disable")
