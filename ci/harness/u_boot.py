# SPDX-License-Identifier: GPL-2.0-only
"""Debian's U-Boot for QEMU, which runs in a cell as it is."""

import re
from pathlib import Path

from . import debian
from .arch import find_arch
from .cache import cached
from .process import Process
from .product import CELLS
from .report import progress

PACKAGE = "u-boot-qemu"
BOARDS = {"arm64": "qemu_arm64", "riscv": "qemu-riscv64_smode"}
FREE_RAM = {"arm64": 0x41000000, "riscv": 0x84000000}
"""An address in the cell at which to load a file."""
LOADER = "/usr/libexec/jailhouse/linux-loader.bin"

CELL = "u-boot"
IMAGE = "/tmp/u-boot.bin"
"""Where load_command() expects the image in the guest."""
PROMPT = "=> "
CONTROLS = re.compile(r"(\x1b|\\x1b)(\[[\d;?]*[a-zA-Z]|\d)|[\r\x08]|\\x0[d8]")
"""What U-Boot steers and questions a terminal with, also as escaped in the replayed log."""


def fetch_u_boot(arch: str, board: str = "") -> Path:
    """Return the flat image, by default that of the architecture's own QEMU board."""

    def fill(entry: Path) -> None:
        progress(f"fetching {PACKAGE} from Debian {debian.SUITE}")
        # One package holds the images of all architectures.
        with debian.archive(debian.SUITE, debian.host_architecture()) as archive:
            archive.unpack([PACKAGE], entry)

    root = cached("u-boot", (debian.SUITE, PACKAGE), fill)
    return root / "usr/lib/u-boot" / (board or BOARDS[find_arch(arch).name]) / "u-boot.bin"


def load_command(arch: str) -> str:
    tree = f"{CELLS}/dts/qemu-{arch}-{CELL}.dtb"
    if arch == "riscv":  # where it expects the tree's address in a register
        loader = f"{LOADER} -a 0x80000000 -s 'program=0x80200000 dtb=0x80010000' -a 0x80001000"
        return f"jailhouse cell load {CELL} {loader} {tree} -a 0x80010000 {IMAGE} -a 0x80200000"
    return f"jailhouse cell load {CELL} {IMAGE} {tree} -a 0x40000000"


def await_prompt(console: Process) -> str:
    """Return the text that an attached console shows up to U-Boot's next prompt."""
    return CONTROLS.sub("", console.stdout.wait_for(rf"(?s)(.*?)^{PROMPT}", timeout=120)[1])


def enter(console: Process, command: str) -> str:
    """Type a command at the prompt, and return its output."""
    console.write(f"{command}\r".encode())
    console.stdout.wait_for(rf"{re.escape(command)}\r*\n")
    return await_prompt(console)
