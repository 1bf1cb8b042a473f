# SPDX-License-Identifier: GPL-2.0-only
"""make deb. It builds in a copy of the source, since dpkg-buildpackage cleans where it builds."""

import shutil
import tempfile
from pathlib import Path

from ci.harness import BUILD, SOURCE, host, opensbi, progress
from ci.harness.arch import Arch

PARTS = """COPYING Makefile VERSION pyproject.toml setup.py
configs debian driver hypervisor inmates opensbi tools"""
OUTPUTS = ".* __pycache__ *.egg-info *.[oda] *.bin *.elf *.cell *.dtb *.ko *.mod *.mod.c"
TOOLS = {
    "dpkg-buildpackage": "dpkg-dev",
    "dh": "debhelper",
    "dh_dkms": "dh-sequence-dkms",
    "dh_python3": "dh-python",
}


def copy_source(destination: Path) -> Path:
    """Copy what the product is built from."""
    destination.mkdir(parents=True)
    for name in PARTS.split():
        if (part := SOURCE / name).is_dir():
            ignore = shutil.ignore_patterns(*OUTPUTS.split())
            shutil.copytree(part, destination / name, symlinks=True, ignore=ignore)
        else:
            shutil.copy(part, destination)
    return destination


def build(arch: Arch, output: Path = BUILD / "deb") -> list[Path]:
    host.require_toolchain(arch)
    host.require(TOOLS)
    progress(f"building Debian packages for {arch.debian}")
    with tempfile.TemporaryDirectory() as directory:
        source = copy_source(Path(directory, "cellblock"))
        if (options := SOURCE / "include").is_dir():
            shutil.copytree(options, source / "include")
        # A cross build would otherwise ask for the C library's headers, which nothing here uses.
        flags = ["-b", "-uc", "-us", "--no-pre-clean", "--ignore-builtin-builddeps"]
        settings = [f"OPENSBI_DIR={opensbi.source()}"] if arch.name == "riscv" else []
        command = ["env", *settings, "dpkg-buildpackage", f"--host-arch={arch.debian}", *flags]
        host.run(command, source)
        shutil.rmtree(output, ignore_errors=True)
        output.mkdir(parents=True)
        return [Path(shutil.copy(deb, output)) for deb in sorted(Path(directory).glob("*.deb"))]
