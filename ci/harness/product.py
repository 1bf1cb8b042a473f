# SPDX-License-Identifier: GPL-2.0-only
"""Building the product into build/, and laying it out as the guest has it installed."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from . import host, opensbi, toolbox, userland
from .arch import DEFAULT_ARCH, Arch, find_arch
from .cache import BUILD, SOURCE, locked, write_atomically
from .cpio import Cpio
from .kernel import Kernel
from .report import HarnessError, progress, tail

BUILD_SYSTEM = ("Makefile", "tools/build", "include", "hypervisor/include")
PAYLOAD_SOURCES = (
    *("hypervisor", "configs", "inmates"),
    *("tools/device", "tools/jailhouse", "tools/pyjailhouse"),
)
HARNESS_SOURCES = ("ci/harness",)
NOT_SOURCES = ("__pycache__", ".o", ".d", ".a", ".bin", ".elf", ".cell", ".ko", ".mod", ".mod.c")

GUEST_SOURCE = Path(__file__).with_name("guest")
CELLS = "/usr/share/jailhouse/cells"
INMATES = "/usr/share/jailhouse/inmates"
WARM = "/usr/libexec/warm"
DEVICE = "/usr/libexec/jailhouse/jailhouse-device"


def build(arch: str = DEFAULT_ARCH) -> Path:
    """Bring the firmware, configs and inmates up to date, and return their O."""
    payload(find_arch(arch))
    return BUILD / arch / "payload"


def payload(arch: Arch) -> bytes:
    """Return an archive of all that does not depend on the kernel, building what is out of date."""

    def pack(output: Path) -> Cpio:
        progress("building the firmware, configs and inmates")
        make(arch, output, ["firmware", "configs", "inmates", "device"])
        archive = Cpio()
        for firmware in output.glob("hypervisor/jailhouse*.bin"):
            archive.copy(f"usr/lib/firmware/{firmware.name}", firmware)
        for tool in (output / "inmates/tools" / arch.name).glob("*.bin"):
            archive.copy(f"usr/libexec/jailhouse/{tool.name}", tool)
        archive.copy(DEVICE, output / "tools/device/jailhouse-device")
        archive.directory(CELLS)
        archive.directory(INMATES)
        for cell in (output / "configs" / arch.name).glob("*.cell"):
            archive.copy(f"{CELLS}/{cell.name}", cell)
        for tree in (output / "configs" / arch.name).glob("dts/*.dtb"):
            archive.copy(f"{CELLS}/dts/{tree.name}", tree)
        _add_inmates(archive, arch, output)
        archive.copy("usr/sbin/jailhouse", SOURCE / "tools/jailhouse")
        _add_package(archive, SOURCE / "tools/pyjailhouse", "pyjailhouse")
        _add_agent(archive)
        flags = ["-Wall", "-Wextra", "-Werror", "-Os", "-s", "-static", "-o", f"{output}/warm"]
        host.run([f"{arch.triplet}-gcc", *flags, GUEST_SOURCE / "warm-client.c"])
        archive.copy(f"{WARM}/jailhouse", output / "warm")
        return archive

    return _up_to_date(arch, BUILD / arch.name / "payload", PAYLOAD_SOURCES, pack)


def driver(arch: Arch, kernel: Kernel) -> bytes:
    """Return an archive of our modules and of /boot/initrd-cell, building what is out of date."""

    def pack(output: Path) -> Cpio:
        progress(f"building jailhouse.ko for Linux {kernel.release}")
        archive = Cpio()
        make(arch, output, ["driver", f"KDIR={kernel.build_directory}"])
        directory = userland.module_directory(kernel)
        cell = Cpio()
        for module in userland.OWN_MODULES:
            archive.copy(f"{directory}/{module}.ko", output / f"driver/{module}.ko")
        cell.copy(f"{directory}/uio_ivshmem.ko", output / "driver/uio_ivshmem.ko")
        base = userland.kernel_files(arch, kernel).with_name("initrd-cell").read_bytes()
        archive.file("boot/initrd-cell", base + bytes(cell))
        return archive

    return _up_to_date(arch, BUILD / arch.name / kernel.root.name, ["driver"], pack)


def monitor(arch: Arch) -> Path:
    """Return an OpenSBI that has the monitor, building what is out of date."""

    def pack(output: Path) -> Cpio:
        progress("building OpenSBI with the monitor")
        make(arch, output, ["opensbi", f"OPENSBI_DIR={opensbi.source()}"])
        return Cpio()

    output = BUILD / arch.name / "monitor"
    _up_to_date(arch, output, ["hypervisor", "opensbi"], pack)
    return output / "opensbi/fw_dynamic.bin"


def make(arch: Arch, output: Path, arguments: Sequence[str]) -> None:
    settings = [f"ARCH={arch.name}", f"CROSS_COMPILE={arch.triplet}-", f"O={output}"]
    result = host.attempt(["make", "-s", f"-j{os.cpu_count()}", *settings, *arguments], SOURCE)
    if result.returncode:
        raise HarnessError(f"the build failed:\n{tail(result.stderr, 80)}")


def _add_inmates(archive: Cpio, arch: Arch, output: Path) -> None:
    for kind, directory in (("demos", INMATES), ("tests", f"{INMATES}/tests")):
        for suffix in (".bin", ".elf"):
            for image in (output / "inmates" / kind / arch.name).glob(f"*{suffix}"):
                archive.copy(f"{directory}/{image.name}", image)
                if image.stem == arch.latency_inmate:
                    archive.copy(f"{directory}/latency{suffix}", image)


def installed(destination: Path) -> bytes:
    """Return an archive of a DESTDIR, to boot in place of payload() and driver()."""
    archive = Cpio()
    for entry in sorted(destination.iterdir()):
        is_merged = entry.name in userland.MERGED_DIRECTORIES
        archive.copy("usr/" * is_merged + entry.name, entry)
    _add_agent(archive)
    return bytes(archive)


def _add_agent(archive: Cpio) -> None:
    """It runs commands for the harness."""
    archive.copy("init", GUEST_SOURCE / "init")
    # Under a name of its own, the agent survives `killall python3`.
    archive.symlink("usr/libexec/vm-agent", f"../bin/{toolbox.PYTHON}")
    _add_package(archive, GUEST_SOURCE, "vm_agent")


def _add_package(archive: Cpio, source: Path, name: str) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        site = root / userland.SITE_PACKAGES
        shutil.copytree(
            source, site / name, ignore=shutil.ignore_patterns("__pycache__", "*init", "*.[cS]")
        )
        toolbox.compile_python(root, userland.SITE_PACKAGES)
        archive.copy(userland.SITE_PACKAGES, site)


def _up_to_date(
    arch: Arch, output: Path, sources: Sequence[str], pack: Callable[[Path], Cpio]
) -> bytes:
    """Call `pack` only if a source has changed: even with nothing to do, make takes seconds."""
    host.require_toolchain(arch)
    compiler = Path(shutil.which(f"{arch.triplet}-gcc") or "").resolve()
    roots = [compiler, *(SOURCE / name for name in (*BUILD_SYSTEM, *HARNESS_SOURCES, *sources))]
    archive, record = output / "initramfs", output / "sources.json"
    with locked(output):
        now = {str(file): _version(file) for root in roots for file in _source_files(root)}
        before = json.loads(record.read_bytes()) if record.exists() else {}
        if now != before or not archive.exists():
            if before.keys() - now.keys():
                shutil.rmtree(output)  # or what a deleted source built would still be installed
            output.mkdir(exist_ok=True)
            archive.unlink(missing_ok=True)
            write_atomically(record, json.dumps(now).encode())
            write_atomically(archive, bytes(pack(output)))
        return archive.read_bytes()


def _version(file: Path) -> list[int]:
    status = file.stat()
    return [status.st_size, status.st_mtime_ns]


def _source_files(path: Path) -> Iterator[Path]:
    if path.is_dir():
        for child in path.iterdir():
            if not child.name.startswith(".") and not child.name.endswith(NOT_SOURCES):
                yield from _source_files(child)
    elif path.exists():
        yield path
