# SPDX-License-Identifier: GPL-2.0-only
"""Debian's builds of the workloads, of QEMU for the KVM host, and of Xen."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile

from ci.bench.measure import build_module
from ci.harness import HarnessError, debian, progress, userland
from ci.harness.arch import DEFAULT_KERNEL, find_arch
from ci.harness.cache import cached
from ci.harness.cpio import Cpio
from ci.harness.kernel import Kernel, fetch_kernel

from .workloads import JOBS

ARCH = find_arch("arm64")
HERE = Path(__file__).parent
LIBRARIES = f"usr/lib/{ARCH.triplet}"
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
    def fill(entry: Path) -> None:
        progress(f"fetching the workloads, QEMU and Xen from Debian {debian.SUITE}")
        with debian.archive(debian.SUITE, ARCH.debian, non_free=True) as archive:
            archive.unpack([*archive.closure(WITH_DEPENDENCIES), *ALONE], entry / "root")

    return cached(f"compare-{ARCH.name}", (debian.SUITE, WITH_DEPENDENCIES, ALONE), fill) / "root"


def _needed(file: Path) -> list[str]:
    with file.open("rb") as stream:
        segments = ELFFile(stream).iter_segments()
        return [
            tag.needed  # type: ignore[attr-defined]
            for segment in segments
            if isinstance(segment, DynamicSegment)
            for tag in segment.iter_tags("DT_NEEDED")
        ]


def _add_programs(archive: Cpio, paths: Iterable[str]) -> None:
    """Add them with just the libraries that they link: each megabyte is unpacked at each boot."""
    root, wanted, added = _packages(), list(paths), set()
    while wanted:
        path = wanted.pop()
        if path not in added:
            if not (root / path).exists():
                raise HarnessError(f"Debian's packages no longer hold {path}")
            added.add(path)
            archive.file(path, (root / path).read_bytes(), executable=True)
            wanted += [f"{LIBRARIES}/{name}" for name in _needed(root / path)]


@cache
def initramfs() -> bytes:
    """The workloads: a guest's whole file system, or an addition to the harness's."""
    archive = userland.skeleton()
    archive.copy("usr/bin/busybox", userland.busybox(ARCH))
    _add_programs(archive, TOOLS)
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
    _add_programs(archive, [QEMU])
    return bytes(archive)


def xen() -> Path:
    return next(_packages().glob(f"boot/xen-*-{ARCH.debian}"))
