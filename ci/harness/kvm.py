# SPDX-License-Identifier: GPL-2.0-only
"""KVM, in the initramfs, since Bochs would take minutes to receive it."""

import tempfile
from graphlib import TopologicalSorter
from pathlib import Path

from . import host
from .arch import Arch
from .cache import SOURCE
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


def vmm(arch: Arch, source: Path) -> bytes:
    """A program that runs a guest, compiled for the machine."""
    with tempfile.NamedTemporaryFile() as program:
        flags = ["-static", "-s", "-O2", "-Wall", "-Wextra", "-Werror"]
        flags += [f"-I{SOURCE}/hypervisor/include", "-o", program.name]
        host.run([f"{arch.triplet}-gcc", *flags, source])
        return Path(program.name).read_bytes()
