# SPDX-License-Identifier: GPL-2.0-only
"""Telling what a file is, to say so when it is not what was asked for."""

from .files import Source

ARM64_KERNEL = "an arm64 kernel"
ZBOOT_KERNEL = "an EFI zboot kernel"
X86_KERNEL = "an x86 kernel"
RISCV_KERNEL = "a RISC-V kernel"
ARM_KERNEL = "a 32-bit Arm kernel"
ELF = "an ELF file"
U_BOOT = "a U-Boot image"
TREE = "a device tree or FIT image"
CPIO = "a cpio archive"
EFI = "an EFI program"
CONFIG = "a .cell file"
KERNELS = (ARM64_KERNEL, RISCV_KERNEL, ZBOOT_KERNEL, X86_KERNEL)
"""Those that a cell can boot."""

SIGNATURES = (
    (0x38, b"ARM\x64", ARM64_KERNEL),
    (0, b"MZ\0\0zimg", ZBOOT_KERNEL),
    (0x38, b"RSC\x05", RISCV_KERNEL),
    (0x202, b"HdrS", X86_KERNEL),
    (0x24, b"\x18\x28\x6f\x01", ARM_KERNEL),
    (0, b"\x7fELF", ELF),
    (0, b"\x27\x05\x19\x56", U_BOOT),
    (0, b"\xd0\x0d\xfe\xed", TREE),
    (0, b"07070", CPIO),
    (0, b"MZ", EFI),
    (0, b"JHCLL", CONFIG),
    (0, b"JHSYS", CONFIG),
)


def identify(source: Source) -> str | None:
    head = source.read(0, 0x400)
    return next((kind for at, magic, kind in SIGNATURES if head.startswith(magic, at)), None)
