# SPDX-License-Identifier: GPL-2.0-only
"""Root serves a disk, a network and a share to Linux, and a file and a socket to bare metal."""

from ci.harness import INMATES, Machine, progress
from ci.linux_cell import PATIENCE, CellShell

from . import expect, inside, say, show

PORTS = ("arm64", "x86", "riscv")


def main(arch: str) -> None:
    progress("booting Debian's unmodified kernel in QEMU")
    with Machine(arch=arch, timeout=3 * PATIENCE) as machine:
        show(machine, "jailhouse enable --auto --memory 256M")
        show(machine, "truncate -s 16M disk.img; mkdir files; echo 'Hello, cell' >files/hello.txt")
        _linux(machine)
        _bare_metal(machine)
        show(machine, "jailhouse disable")


def _linux(machine: Machine) -> None:
    say("The same kernel boots in a cell, with its stock virtio drivers.")
    show(
        machine,
        "jailhouse cell linux /boot/vmlinuz -i /boot/initrd-cell --memory 128M --detach "
        "--disk disk.img --net tap0 --share files",
    )
    show(machine, "ip address add 10.7.0.1/24 dev tap0")
    shell = CellShell.attach(machine, "linux")
    shell.wait_for_boot()
    inside(shell, "ip address add 10.7.0.2/24 dev eth0; ip link set eth0 up")
    inside(shell, "ping -c 1 -W 30 10.7.0.1")
    inside(shell, "mkdir -p /mnt; mount -t 9p -o trans=virtio share /mnt")
    expect(inside(shell, "cat /mnt/hello.txt") == "Hello, cell\n", "the share has no hello.txt")
    inside(shell, "echo 'Hello, root' >/dev/vda; sync")
    expect(show(machine, "head -n 1 disk.img").stdout == "Hello, root\n", "the disk is unchanged")


def _bare_metal(machine: Machine) -> None:
    say("A bare-metal cell shares only a window with root. It reads a file, and serves vsock.")
    show(machine, f"jailhouse cell run {INMATES}/virtio-demo.bin --detach --share files --vsock 4")
    log = machine.start("jailhouse cell console virtio-demo --follow").stdout
    log.wait_for("Listening", PATIENCE)
    said = show(machine, "jailhouse cell console virtio-demo").stdout
    expect("Hello, cell" in said, "the cell has not read the file")

    say("It has no IP stack, and yet ordinary tools reach it.")
    show(machine, "jailhouse cell forward virtio-demo 5000:5000 --detach")
    answer = show(machine, "echo 'no IP stack here' | nc 127.0.0.1 5000").stdout
    expect(answer == "NO IP STACK HERE\n", "the cell has not answered")
