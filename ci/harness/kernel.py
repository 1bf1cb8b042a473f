# SPDX-License-Identifier: GPL-2.0-only
"""Debian's kernels: the image, its modules, and a tree to build jailhouse.ko against."""

import lzma
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from . import debian
from .arch import Arch, KernelPackage
from .cache import cached
from .report import HarnessError, progress

# Debian's headers expect /usr/src, pahole and the compiler that built the kernel. Each entry is
# files under usr/src, a pattern and its replacement. None changes the layout of a structure.
HEADER_EDITS = (
    ("*/Makefile", r"(?m)^include /usr/src/", "include {root}/usr/src/"),
    ("*/.kernelvariables", r"gcc-\d+", "gcc"),
    ("*/include/config/auto.conf", r"CONFIG_DEBUG_INFO_BTF_MODULES=y\n", ""),
    ("*/Makefile", r"-ftrivial-auto-var-init=zero(?=\n)", r"$(call cc-option,\g<0>)"),
    # ftrace needs every function aligned, and before version 14 GCC does not align cold ones.
    # Without this option, the kernel's headers mark none as cold.
    ("*/include/generated/autoconf.h", r"#define CONFIG_CC_HAS_SANE_FUNCTION_ALIGNMENT 1\n", ""),
    (
        "*/Makefile",
        r"-fmin-function-alignment=(\S+)",
        r"$(call cc-option,\g<0>,-falign-functions=\1)",
    ),
)


@dataclass(frozen=True)
class Module:
    name: str
    data: bytes

    @property
    def dependencies(self) -> list[str]:
        found = re.search(rb"\0depends=([\w,-]+)\0", self.data)
        return found[1].decode().replace("-", "_").split(",") if found else []


@dataclass(frozen=True)
class Kernel:
    root: Path
    release: str

    @property
    def image(self) -> Path:
        return self.root / f"boot/vmlinuz-{self.release}"

    @property
    def trees(self) -> Path:
        """The boards' device trees, in a directory for each vendor."""
        return self.root / f"usr/lib/linux-image-{self.release}"

    @property
    def build_directory(self) -> Path:
        """What to pass as KDIR."""
        return self.root / f"usr/src/linux-headers-{self.release}"

    def modules(self, names: Iterable[str]) -> dict[str, Module]:
        """Return modules by name, with those they need. Names that are built in are left out."""
        files = {
            file.name.partition(".")[0].replace("-", "_"): file
            for file in self.root.glob("modules/kernel/**/*.ko*")
        }
        found: dict[str, Module] = {}
        wanted = list(names)
        while wanted:
            name = wanted.pop()
            if name in files and name not in found:
                data = files[name].read_bytes()
                found[name] = Module(name, lzma.decompress(data) if data[1:5] == b"7zXZ" else data)
                wanted += found[name].dependencies
        return found


def fetch_kernel(arch: Arch, version: str) -> Kernel:
    if version not in arch.all_kernels:
        choices = ", ".join(arch.all_kernels)
        raise HarnessError(
            f'there is no kernel "{version}" for {arch.name}; choose from: {choices}'
        )
    package = arch.all_kernels[version]
    root = cached(
        f"linux-{version}-{arch.name}",
        (package, HEADER_EDITS),
        lambda entry: _fetch(arch, package, entry),
    )
    return Kernel(root, next(root.glob("boot/vmlinuz-*")).name.removeprefix("vmlinuz-"))


def _fetch(arch: Arch, package: KernelPackage, root: Path) -> None:
    with debian.archive(package.suite, arch.debian) as archive:
        image = archive.dependency(f"linux-image-{package.flavour}", r"linux-image-\d[^ ,:]*")
        progress(f"fetching {image} and its headers from Debian {package.suite}")
        headers = image.replace("image", "headers")
        common, kbuild = archive.header_parts(headers)
        # Newer kernels are split into these.
        split = [image.replace("image", part) for part in ("base", "binary", "modules")]
        parts = set(split).intersection(archive.dependencies(image))
        archive.unpack([image, *sorted(parts), headers, common], root)
    with debian.archive(package.suite, debian.host_architecture()) as archive:
        elf_library = archive.dependency(kbuild, r"libelf1\w*")
        archive.unpack([kbuild, "libc6", elf_library, "zlib1g", "libzstd1"], root / "host")

    kernel = Kernel(root, image.removeprefix("linux-image-"))
    (root / "modules").symlink_to(next(root.glob(f"**/lib/modules/{kernel.release}")))
    if not kernel.image.exists():
        kernel.image.parent.mkdir(exist_ok=True)
        next(chain(root.glob("boot/vmlinux-*"), root.glob("modules/vmlinu?"))).rename(kernel.image)
    _install_kbuild(root, f"usr/lib/{kbuild}")
    _adapt_headers(root)


def _install_kbuild(root: Path, directory: str) -> None:
    """Put Kbuild where the headers expect it, its programs running on their own C library."""
    shutil.copytree(root / "host" / directory, root / directory, symlinks=True)
    for file in (root / directory).rglob("*"):
        if file.is_file() and not file.is_symlink() and file.read_bytes().startswith(b"\x7fELF"):
            program = root / "host" / file.relative_to(root)
            debian.write_launcher(file, program, root / "host", argv0=file)


def _adapt_headers(root: Path) -> None:
    for files, pattern, replacement in HEADER_EDITS:
        for file in (root / "usr/src").glob(files):
            file.write_text(re.sub(pattern, replacement.format(root=root), file.read_text()))
