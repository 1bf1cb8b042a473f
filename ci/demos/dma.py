# SPDX-License-Identifier: GPL-2.0-only
"""Cells drive real PCI devices, whose DMA the IOMMU keeps to their own memory."""

from ci import pci
from ci.harness import INMATES, Machine, progress
from ci.linux_cell import PATIENCE, CellShell

from . import expect, inside, say, show

PORTS = ("arm64", "x86", "riscv")
RISCV_OPTIONS = {**pci.RISCV_OPTIONS, "qemu": f"{pci.OPEN_IOMMU} {pci.OPTIONS['qemu']}"}
BOARDS = {
    "arm64": ("an SMMUv3 and an ITS", pci.OPTIONS),
    "x86": ("VT-d", pci.PC_OPTIONS),
    "riscv": ("the AIA and a RISC-V IOMMU", RISCV_OPTIONS),
}
LINUX_OPTIONS = {
    "arm64": "--memory 160M -c cma=0",
    "x86": "--memory 192M",
    "riscv": "--memory 160M",
}


def main(arch: str) -> None:
    iommu, options = BOARDS[arch]
    progress(f"booting Debian's unmodified kernel in QEMU, with {iommu}")
    with Machine(arch=arch, timeout=3 * PATIENCE, **options) as machine:
        show(machine, "modprobe -a nvme e1000e")
        show(machine, "jailhouse enable --auto --memory 256M")
        _bare_metal(machine)
        _linux(machine)
        show(machine, "jailhouse disable")


def _bare_metal(machine: Machine) -> None:
    say("A bare-metal cell has a device copy some text, and then aims it at Linux's code.")
    code = show(machine, "grep 'Kernel code' /proc/iomem").stdout.split("-")[0].strip()
    run = f"jailhouse cell run {INMATES}/dma-demo.bin --detach"
    show(machine, f"{run} --device {pci.EDU} -c attack=0x{code}")
    machine.start("jailhouse cell console dma-demo --follow").stdout.wait_for("Done", PATIENCE)
    log = show(machine, "jailhouse cell console dma-demo").stdout
    expect("by MSI" in log and "DMA has copied" in log, "the device has not done its work")
    shown = show(machine, "jailhouse cell show dma-demo | grep DMA").stdout
    expect(f"write to 0x{code}" in shown, "the attack is not on record")
    show(machine, "jailhouse cell destroy dma-demo")


def _linux(machine: Machine) -> None:
    say("A Linux cell takes an NVMe disk and a network card from root, with its stock drivers.")
    pci.block_device(machine, pci.DISK)
    show(
        machine,
        "jailhouse cell linux /boot/vmlinuz -i /boot/initrd-cell --detach "
        f"{LINUX_OPTIONS[machine.arch]} --device {pci.DISK} --device {pci.CARD}",
    )
    card = pci.interface(machine, pci.ROOTS_CARD)
    show(machine, f"ip address add 10.8.0.1/24 dev {card}; ip link set {card} up")
    shell = CellShell.attach(machine, "linux")
    shell.wait_for_boot()
    inside(shell, "ip address add 10.8.0.2/24 dev eth0; ip link set eth0 up")
    inside(shell, "until ping -c 1 10.8.0.1 >/dev/null; do :; done; ping -c 1 -W 30 10.8.0.1")
    inside(shell, "echo 'Hello, root' >/dev/nvme0n1; sync")
    used = inside(shell, "grep -E 'nvme|eth0' /proc/interrupts")
    expect(used.count("MSI") >= 4, "the drivers do not use MSI-X")

    say("When the cell is gone, root's drivers have both again.")
    show(machine, "jailhouse cell destroy linux")
    written = show(machine, f"head -n 1 {pci.block_device(machine, pci.DISK)}").stdout
    expect(written == "Hello, root\n", "the disk lacks what the cell has written")
