# SPDX-License-Identifier: GPL-2.0-only
"""Debian's builds of the workloads, of QEMU for the KVM host, and of Xen."""

from functools import cache
from pathlib import Path

from ci.bench.measure import build_module
from ci.harness import userland
from ci.harness.arch import DEFAULT_KERNEL, find_arch
from ci.harness.cpio import Cpio
from ci.harness.debian_programs import add_programs, fetch
from ci.harness.kernel import Kernel, fetch_kernel

from .workloads import JOBS

ARCH = find_arch("arm64")
HERE = Path(__file__).parent
LOADER = "ld-linux-aarch64.so.1"

WITH_DEPENDENCIES = ("stress-ng", "qemu-system-arm", "libnuma1", "libtirpc3t64")
# These depend on a compiler, Perl, Python or PAM, for parts that do not run here.
ALONE = ("rt-tests", "lmbench", "util-linux", "xen-hypervisor-4.20-arm64")

LMBENCH = "bw_mem hello lat_ctx lat_proc lat_syscall lmdd"
TOOLS = (
    *("usr/bin/chrt", "usr/bin/cyclictest", "usr/bin/hackbench", "usr/bin/stress-ng"),
    *(f"usr/lib/lmbench/bin/{name}" for name in LMBENCH.split()),
)
QEMU = "usr/bin/qemu-system-aarch64"


def kernel() -> Kernel:
    return fetch_kernel(ARCH, DEFAULT_KERNEL)


def _packages() -> Path:
    return fetch(ARCH, "compare", "the workloads, QEMU and Xen", WITH_DEPENDENCIES, ALONE)


@cache
def initramfs() -> bytes:
    """The workloads: a guest's whole file system, or an addition to the harness's."""
    archive = userland.skeleton()
    archive.copy("usr/bin/busybox", userland.busybox(ARCH))
    add_programs(archive, ARCH, _packages(), TOOLS)
    archive.symlink(f"usr/lib/{LOADER}", f"{ARCH.triplet}/{LOADER}")
    # This is what lat_proc executes.
    archive.symlink("var/tmp/lmbench/hello", "/usr/lib/lmbench/bin/hello")
    archive.copy("compare", HERE / "guest")
    archive.file("compare/ipi_bench.ko", build_module(ARCH.name, HERE / "ipi"))
    archive.file("compare/exit_bench.ko", build_module(ARCH.name, HERE / "exits"))
    for name, script in JOBS.items():
        archive.file(f"compare/jobs/{name}", script.encode())
    return bytes(archive)


def qemu() -> bytes:
    archive = Cpio()
    add_programs(archive, ARCH, _packages(), [QEMU])
    return bytes(archive)


def xen() -> Path:
    return next(_packages().glob(f"boot/xen-*-{ARCH.debian}"))
