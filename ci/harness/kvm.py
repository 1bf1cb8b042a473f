# SPDX-License-Identifier: GPL-2.0-only
"""KVM for a PC, in the initramfs, since Bochs would take minutes to receive it."""

from graphlib import TopologicalSorter

from .cpio import Cpio
from .kernel import Kernel

LOAD = "sh -e /kvm/load"
OPTIONS = {"kvm_intel": "enable_apicv=0"}
"""Bochs refuses to enter a guest of KVM's that has posted interrupts."""


def files(kernel: Kernel, module: str) -> Cpio:
    """That module and those it needs, for the command LOAD."""
    modules, archive = kernel.modules([module]), Cpio()
    needs = {name: each.dependencies for name, each in modules.items()}
    script = ""
    for name in TopologicalSorter(needs).static_order():
        archive.file(f"kvm/{name}.ko", modules[name].data)
        script += f"test -d /sys/module/{name} || insmod /kvm/{name}.ko {OPTIONS.get(name, '')}\n"
    archive.file("kvm/load", script.encode())
    return archive
