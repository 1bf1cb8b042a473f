# SPDX-License-Identifier: GPL-2.0-only
"""Linux and a bare-metal cell exchange messages, and the cell is restarted in between."""

from ci.harness import CELLS, INMATES, Machine, progress

from . import expect, say, show

PORTS = ("arm64", "x86", "riscv")
CELL = "ivshmem-demo"
FIND = "grep -h -B2 -A2 110A:4106 /sys/bus/pci/devices/*/uevent"
PROGRAM = f"""\
import subprocess
from pyjailhouse.ivshmem import Link

with Link() as link:
    link.wait_for_peer(timeout=60)
    link.send(b"Hello, cell")
    print(link.receive(timeout=60))

    subprocess.run(["jailhouse", "cell", "shutdown", "{CELL}"], check=True)
    print("peer is there:", link.peer_is_there())
    link.send(b"This one waits for the restart")
    subprocess.run(["jailhouse", "cell", "start", "{CELL}"], check=True)
    print(link.receive(timeout=60))
"""
ANSWERS = "b'Hello, cell'\npeer is there: False\nb'This one waits for the restart'\n"


def main(arch: str) -> None:
    progress("booting Debian's unmodified kernel in QEMU")
    with Machine(arch=arch) as machine:
        say("Root's end of the link appears as a PCI device.")
        show(machine, f"jailhouse enable {CELLS}/qemu-{arch}.cell")
        show(machine, "modprobe uio_ivshmem")
        expect("uio_ivshmem" in show(machine, FIND).stdout, "Linux has no ivshmem device")

        say("The other end is a bare-metal program that sends each message back.")
        show(machine, f"jailhouse cell create {CELLS}/qemu-{arch}-{CELL}.cell")
        show(machine, f"jailhouse cell load {CELL} {INMATES}/ivshmem-demo.bin")
        show(machine, f"jailhouse cell start {CELL}")

        say("Talk to it from Python.")
        machine.put("/tmp/talk.py", PROGRAM.encode())
        show(machine, "cat /tmp/talk.py")
        expect(show(machine, "python3 /tmp/talk.py").stdout == ANSWERS, "the answers are wrong")

        say("The cell prints to an emulated UART.")
        log = show(machine, f"jailhouse cell console {CELL}").stdout
        expect("Echoing 11 bytes" in log, "the cell's log lacks the message")
        show(machine, "jailhouse disable")
        expect(not machine.run(FIND).stdout, "the device is still there")
