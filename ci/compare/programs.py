# SPDX-License-Identifier: GPL-2.0-only
"""Debian's builds of the workloads, of QEMU for the KVM host, and of Xen."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from ci.bench.measure import build_module
from ci.harness import userland
from ci.harness.arch import DEFAULT_KERNEL, Arch, find_arch
from ci.harness.cpio import Cpio
from ci.harness.debian_programs import add_programs, fetch
from ci.harness.kernel import Kernel, fetch_kernel

from .workloads import JOBS

ARCH = find_arch("arm64")
HERE = Path(__file__).parent
LOADERS = {"arm64": "ld-linux-aarch64.so.1", "riscv": "ld-linux-riscv64-lp64d.so.1"}

WITH_DEPENDENCIES = {
    "arm64": ("stress-ng", "qemu-system-arm", "libnuma1", "libtirpc3t64"),
    "riscv": ("stress-ng", "qemu-system-riscv", "libnuma1", "libtirpc3t64", "fio"),
}
# These depend on a compiler, Perl, Python or PAM, for parts that do not run here.
ALONE = ("rt-tests", "lmbench", "util-linux")
XEN = {"arm64": ("xen-hypervisor-4.20-arm64",), "riscv": ()}

LMBENCH = "bw_mem hello lat_ctx lat_proc lat_syscall lmdd"
TOOLS = (
    *("usr/bin/chrt", "usr/bin/cyclictest", "usr/bin/hackbench", "usr/bin/stress-ng"),
    *(f"usr/lib/lmbench/bin/{name}" for name in LMBENCH.split()),
)


def kernel() -> Kernel:
    return fetch_kernel(ARCH, DEFAULT_KERNEL)


def _packages(arch: Arch) -> Path:
    wanted = WITH_DEPENDENCIES[arch.name], (*ALONE, *XEN[arch.name])
    return fetch(arch, "compare", "the workloads and the other hypervisors", *wanted)


def link_loader(archive: Cpio, arch: Arch) -> None:
    name = LOADERS[arch.name]
    archive.symlink(f"usr/lib/{name}", f"{arch.triplet}/{name}")


def with_jobs(arch: Arch, jobs: Mapping[str, str], *more_tools: str) -> Cpio:
    """The workloads: a guest's whole file system, or an addition to the harness's."""
    archive = userland.skeleton()
    archive.copy("usr/bin/busybox", userland.busybox(arch))
    add_programs(archive, arch, _packages(arch), [*TOOLS, *more_tools])
    link_loader(archive, arch)
    # This is what lat_proc executes.
    archive.symlink("var/tmp/lmbench/hello", "/usr/lib/lmbench/bin/hello")
    archive.copy("compare", HERE / "guest")
    archive.file("compare/ipi_bench.ko", build_module(arch.name, HERE / "ipi"))
    for name, script in jobs.items():
        archive.file(f"compare/jobs/{name}", script.encode())
    return archive


@cache
def initramfs() -> bytes:
    archive = with_jobs(ARCH, JOBS)
    archive.file("compare/exit_bench.ko", build_module(ARCH.name, HERE / "exits"))
    return bytes(archive)


def qemu_path(arch: Arch = ARCH) -> str:
    return f"usr/bin/qemu-system-{arch.triplet.partition('-')[0]}"


def qemu(arch: Arch = ARCH) -> bytes:
    archive = Cpio()
    add_programs(archive, arch, _packages(arch), [qemu_path(arch)])
    return bytes(archive)


def xen() -> Path:
    return next(_packages(ARCH).glob(f"boot/xen-*-{ARCH.debian}"))
