# SPDX-License-Identifier: GPL-2.0-only
"""The whole life cycle on an emulated board, with configs generated from its device tree."""

from ci.harness import INMATES, Machine, progress
from ci.linux_cell import PATIENCE, CellShell

from . import expect, inside, say, show

ONLINE = "cat /sys/devices/system/cpu/online"
SAMPLES = 200


def life_cycle(arch: str, board: str) -> None:
    progress(f"booting Debian's unmodified kernel on QEMU's {board}")
    with Machine(arch=arch, board=board, append="clk_ignore_unused", timeout=900) as machine:
        say("This board is emulated. Nobody has written a config for it.")
        show(machine, "tr '\\0' '\\n' </proc/device-tree/model")
        cpus = show(machine, ONLINE).stdout
        show(machine, "jailhouse hardware check")

        say("Derive the system config from the running machine, and enable the hypervisor.")
        show(machine, "jailhouse enable --auto")
        _program(machine)
        _fault(machine)
        _linux(machine)

        say("Give everything back.")
        show(machine, "jailhouse disable")
        expect(show(machine, ONLINE).stdout == cpus, "Linux did not get its CPUs back")
        enabled = machine.run("cat /sys/devices/jailhouse/enabled").check().stdout
        expect(enabled == "0\n", "the hypervisor is still enabled")


def _on_uart(machine: Machine, pattern: str) -> None:
    """Show what the board's UART prints, up to that."""
    match = machine.uart.wait_for(pattern, PATIENCE)
    for line in match.string[: match.end()].splitlines():
        print(f"uart> {line}", flush=True)
    machine.uart.clear()


def _program(machine: Machine) -> None:
    say("Give a CPU and the board's own UART to a program that takes timer interrupts.")
    program, report = f"{INMATES}/latency.bin", rf"^latency: samples {SAMPLES}, .*\n"
    device = f"--device {machine.hardware.uart_node}"
    show(machine, f"jailhouse cell run {program} {device} -c samples={SAMPLES} --detach")
    _on_uart(machine, report)
    print("# Those times are the emulator's, and say nothing of the board.")
    show(machine, "jailhouse cell list")
    expect(show(machine, ONLINE).stdout == "0-2\n", "Linux still has the cell's CPU")

    say("Shut it down, start it again, and destroy it.")
    show(machine, "jailhouse cell shutdown latency")
    expect("shut down" in show(machine, "jailhouse cell list").stdout, "the cell still runs")
    show(machine, f"jailhouse cell load latency {program} -s samples={SAMPLES} -a 0x1000")
    show(machine, "jailhouse cell start latency")
    _on_uart(machine, report)
    show(machine, "jailhouse cell destroy latency")


def _fault(machine: Machine) -> None:
    say("A cell that was not given the UART is stopped. The hypervisor says so on that UART.")
    address = machine.hardware.uart_address
    show(machine, f"jailhouse cell run {INMATES}/hello.bin -c con-base={address:#x} --detach")
    _on_uart(machine, rf"fault on CPU 3 .* at {address >> 8:#x}..: outside the cell\n")
    show(machine, "jailhouse cell destroy hello")


def _linux(machine: Machine) -> None:
    say("Boot the same kernel again on two CPUs, with a generated config and device tree.")
    files = "/boot/vmlinuz -i /boot/initrd-cell -c cryptomgr.notests"
    show(machine, f"jailhouse cell linux {files} --name linux --cpus 2-3 --detach")
    shell = CellShell.attach(machine, "linux")
    shell.wait_for_boot()
    expect(inside(shell, "nproc") == "2\n", "the cell does not have two CPUs")
    show(machine, "jailhouse cell list")
    show(machine, "jailhouse cell destroy linux")
