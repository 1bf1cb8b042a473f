# SPDX-License-Identifier: GPL-2.0-only
"""What the tests of shared devices, memory and CPUs have in common."""

import functools
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from ci import backends
from ci.harness.arch import find_arch
from ci.linux_cell import QUICKLY, CellShell
from ci.system.cli_rig import Shell

from .conftest import DEFAULTS

LINUX = f"cell linux /boot/vmlinuz -i /boot/initrd-cell -c 'cma=0 {QUICKLY}' --detach"
PORTS = [
    pytest.param({}, id="arm64"),
    pytest.param({"board": "q35-xapic"}, id="x86", marks=[pytest.mark.x86, pytest.mark.long]),
    pytest.param({"board": "virt"}, id="plic", marks=[pytest.mark.riscv, pytest.mark.once]),
    pytest.param({"board": "virt-aia"}, id="aia", marks=[pytest.mark.riscv, pytest.mark.long]),
    pytest.param({}, id="pmp", marks=[pytest.mark.riscv, pytest.mark.pmp, pytest.mark.once]),
]
"""Options of a machine of each."""
MOUNT = "mount -t 9p -o trans=virtio,version=9p2000.L"


@functools.cache
def programs() -> bytes:
    return backends.archive(find_arch(DEFAULTS["arch"]), *backends.PROGRAMS)


@contextmanager
def enabled(boot, **options) -> Iterator[Shell]:
    """With Debian's back ends, socat and gdb."""
    with Shell(boot(files=programs(), **options)).restoring() as root:
        root.do("enable --auto --memory 512M")
        yield root


def boot_linux(root: Shell, name: str, options: str) -> CellShell:
    root.sh(f"jailhouse {LINUX} --name {name} {options}").check()
    shell = CellShell.attach(root.machine, name)
    shell.wait_for_boot()
    return shell


def repeated(word: str) -> str:
    """A command that prints 1 MiB or so of WORD-42, and does not have that in it itself."""
    return f"s={word}-$((6*7)); for n in $(seq 17); do s=$s$s; done; echo $s"


def exits(root: Shell, cell: str) -> Counter:
    return sum(
        (Counter(cpu["counters"]) for cpu in root.json(f"cell stats {cell}")["cpus"]), Counter()
    )


def python(root: Shell, program: str) -> str:
    return root.machine.run("python3 -", 120, input=program.encode()).check().stdout


def children(root: Shell, parent: int) -> dict[int, list[str]]:
    """By process ID, their command lines."""
    ids = root.sh(f"cat /proc/{parent}/task/*/children").stdout.split()
    return {int(pid): root.sh(f"cat /proc/{pid}/cmdline").stdout.split("\0") for pid in ids}


def monitor(root: Shell) -> int:
    """Of the only cell that is served."""
    return int(root.sh("cat /run/jailhouse/virtio/*/pid").check().stdout)


def server(root: Shell) -> int | None:
    return next(iter(children(root, monitor(root))), None)


def workers(root: Shell, kind: str) -> list[int]:
    found = children(root, parent) if (parent := server(root)) else {}
    return [pid for pid, words in found.items() if kind in words]
