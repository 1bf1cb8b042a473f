# SPDX-License-Identifier: GPL-2.0-only
"""Cells on harts that have no H extension, fenced with PMP by the monitor in OpenSBI."""

from ci.harness import CELLS, INMATES, Machine, progress
from ci.linux_cell import PATIENCE, QUICKLY, CellShell
from ci.riscv_descriptors import CELL_RAM

from . import expect, inside, say, show

PORTS = ("riscv",)
BOARDS = {"virt-pmp": "qemu-riscv-pmp", "sifive-u": "sifive-u"}
CELL, SAMPLES = "inmate-demo", 200
LINUXS_RAM = 0x90000000


def main(arch: str) -> None:
    for board, configs in BOARDS.items():
        progress(f"booting Debian's unmodified kernel on QEMU's {board}")
        with Machine(arch=arch, board=board, warm=True, timeout=1800) as machine:
            say("This board is emulated. Its harts cannot run a hypervisor.")
            isa = show(machine, "grep -m1 '^isa' /proc/cpuinfo").stdout
            expect("h" not in isa.split()[-1].partition("_")[0], "the harts have H")
            show(machine, "jailhouse hardware check")
            cpus = show(machine, "nproc").stdout
            _program(machine, f"{CELLS}/{configs}")
            _linux(machine)
            expect(show(machine, "nproc").stdout == cpus, "Linux did not get its CPUs back")


def _await_log(machine: Machine, cell: str, words: str) -> None:
    wait = f"until jailhouse cell console {cell} | grep -q '{words}'; do sleep 0.2; done"
    machine.run(wait, PATIENCE).check()
    show(machine, f"jailhouse cell console {cell} | tail -n 1")


def _program(machine: Machine, configs: str) -> None:
    say("Wake the monitor, and give a hart to a program that takes timer interrupts.")
    show(machine, f"jailhouse enable {configs}.cell")
    show(machine, f"jailhouse cell create {configs}-{CELL}.cell")
    cmdline = f"-s samples={SAMPLES} -a {CELL_RAM + 0x1000:#x}"
    show(machine, f"jailhouse cell load {CELL} {INMATES}/latency.bin {cmdline}")
    show(machine, f"jailhouse cell start {CELL}")
    _await_log(machine, CELL, f"^latency: samples {SAMPLES},")
    print("# Those times are the emulator's, and say nothing of the board.")

    say("Linux runs at the same privilege as the cell, and still cannot read its RAM.")
    reading = show(machine, f"devmem {CELL_RAM:#x} || echo refused")
    expect(reading.stdout == "refused\n", "Linux has read the cell's RAM")
    show(machine, f"jailhouse cell destroy {CELL}")
    show(machine, f"devmem {CELL_RAM:#x}")
    show(machine, "jailhouse disable")

    say("Now with no config. A cell that reaches for Linux's RAM is stopped.")
    show(machine, "jailhouse enable --auto")
    show(machine, f"jailhouse cell run {INMATES}/hello.bin -c con-base={LINUXS_RAM:#x} --detach")
    _await_log(machine, "hello", "outside the cell")
    show(machine, "jailhouse cell destroy hello")


def _linux(machine: Machine) -> None:
    say("Boot the same kernel again on two harts, with a device that root serves.")
    files = f"/boot/vmlinuz -i /boot/initrd-cell -c '{QUICKLY}'"
    show(machine, f"jailhouse cell linux {files} --name linux --cpus 2-3 --rng --detach")
    shell = CellShell.attach(machine, "linux")
    shell.wait_for_boot()
    expect(inside(shell, "nproc") == "2\n", "the cell does not have two CPUs")
    expect(inside(shell, "head -c 64 /dev/hwrng | wc -c") == "64\n", "virtio does not work")
    show(machine, "jailhouse cell list")
    show(machine, "jailhouse cell destroy linux")
    show(machine, "jailhouse disable")
