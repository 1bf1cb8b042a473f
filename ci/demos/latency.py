# SPDX-License-Identifier: GPL-2.0-only
"""A cell's whole life, with the latency of its timer interrupt counted in instructions."""

from ci.harness import CELLS, INMATES, Machine, progress

from . import expect, say, show

PORTS = ("arm64", "x86", "riscv")
CELL = "inmate-demo"
SAMPLES = 2000
TICKS = {"riscv": 100}
"""The instructions in a tick of the counter, where that is not one."""
SUMMARY = r"^latency: samples (\d+), min (\d+) ns, avg (\d+) ns, max (\d+) ns\n"


def main(arch: str) -> None:
    progress("booting Debian's unmodified kernel in QEMU")
    with Machine(arch=arch, icount=True) as machine:
        say("This machine is emulated, and its clock counts instructions: 1 ns is 1 instruction.")
        show(machine, "uname -srm")
        cpus = show(machine, "cat /sys/devices/system/cpu/online").stdout

        say("Put the hypervisor under the running Linux, and give one of its CPUs to a cell.")
        show(machine, f"jailhouse enable {CELLS}/qemu-{arch}.cell")
        show(machine, f"jailhouse cell create {CELLS}/qemu-{arch}-inmate-demo.cell")
        expect(CELL in show(machine, "jailhouse cell list").stdout, "the cell is not listed")

        say("Run a bare-metal program that times its timer interrupt, from deadline to handler.")
        arguments = f'-s "period-us=1000 samples={SAMPLES}" -a 0x1000'
        show(machine, f"jailhouse cell load {CELL} {INMATES}/latency.bin {arguments}")
        machine.uart.clear()
        show(machine, f"jailhouse cell start {CELL}")
        summary = machine.uart.wait_for(SUMMARY, timeout=120)
        print(summary.string[: summary.end()], end="", flush=True)
        samples, least, mean, most = map(int, summary.groups())
        expect(samples == SAMPLES, f"the inmate took {samples} samples, not {SAMPLES}")
        shortest = 0 if arch in TICKS else 1
        expect(shortest <= least <= mean <= most, "the inmate's figures are impossible")

        say("Give everything back.")
        show(machine, f"jailhouse cell destroy {CELL}")
        show(machine, "jailhouse disable")
        online = show(machine, "cat /sys/devices/system/cpu/online").stdout
        expect(online == cpus, "Linux did not get its CPU back")
        enabled = machine.run("cat /sys/devices/jailhouse/enabled").check().stdout
        expect(enabled == "0\n", "the hypervisor is still enabled")

    say(f"Instructions from deadline to handler: min {least}, average {mean}, max {most}.")
    if tick := TICKS.get(arch):
        print(f"# This board's counter ticks every {tick} instructions, so 0 stands for fewer.")
    print("# All CPUs share the clock, so a sample also counts what Linux executes meanwhile.")
    print("# The counts say nothing of caches, or of what a trap costs on silicon.")
