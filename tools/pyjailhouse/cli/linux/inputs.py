# SPDX-License-Identifier: GPL-2.0-only
"""Finding and reading what the command line names, or leaves to the running system."""

import os

from ... import abi
from ...descriptor import CellConfig, DescriptorError, SystemConfig
from ...diag import refusal
from ...driver import Driver
from ..commands import ARCH, FACTOR, LOADER, SYSTEM
from ..failure import About, Failure
from ..files import Source, find_installed, open_source, read_descriptor
from ..formats import KERNELS, identify
from ..grammar import Arguments

PIPE_LIMIT = 256 << 20
LOADER_NAME = "linux-loader.bin"
ARCHES = ("arm64", "x86", "riscv")


def open_file(path: str) -> Source:
    return open_source(path, PIPE_LIMIT)


def kind_of(path: str) -> str | None:
    """A pipe can be read only once, so it is let be."""
    with About(path):
        return identify(open_file(path)) if os.path.isfile(path) else None


def size_of(path: str) -> int:
    """Likewise 0 for a pipe."""
    with About(path):
        return open_file(path).size if os.path.isfile(path) else 0


def refuse_kernel_as_config(path: str) -> None:
    if kind_of(path) in KERNELS:
        raise Failure(
            f"{path}: this is a kernel; name the cell's config first, and then the kernel, "
            "or put -i before an initrd"
        )


def cell_config(arguments: Arguments) -> CellConfig:
    with About(arguments.files[0]):
        data = read_descriptor(arguments.files[0])
        if data.startswith(abi.SYSTEM_SIGNATURE):
            raise refusal("IS_SYSTEM")
        try:
            config = CellConfig(data)
        except DescriptorError as error:
            raise Failure(f"{error}; pass a compiled .cell file") from None
        if config.arch not in ARCHES:
            raise Failure(f"this config is for {config.arch}; use one for arm64, x86 or riscv")
        if (wanted := arguments.options.get(ARCH, config.arch)) != config.arch:
            raise Failure(f'this config is for {config.arch}, not "{wanted}"; correct --arch')
    return config


def factor(arguments: Arguments) -> int | None:
    word = arguments.options.get(FACTOR)
    if word is None:
        return None
    if not word.strip().isdecimal() or len(word) > 20:
        raise Failure(f'-k is "{word}"; give a whole number, such as 0 or 2')
    return int(word)


def find_loader(arguments: Arguments, arch: str = "") -> str | None:
    if LOADER in arguments.options:
        return arguments.options[LOADER]
    return find_installed(LOADER_NAME, arch)


def loader(arguments: Arguments) -> tuple[str, Source]:
    path = find_loader(arguments)
    if path is None:
        raise Failure(f'cannot find {LOADER_NAME}; run "make install", or name it with --loader')
    with About(path):
        return path, open_file(path)


def system_config(arguments: Arguments, what: str) -> SystemConfig:
    if (path := arguments.options.get(SYSTEM)) is None:
        try:
            with Driver() as driver:
                return SystemConfig(driver.system_config())
        except OSError as error:
            reason = str(error.strerror).partition(";")[0]
            raise Failure(
                f"the cell's {what} on the system config, and {reason}; "
                "name that config with --sysconfig"
            ) from None
    with About(path):
        try:
            return SystemConfig(read_descriptor(path))
        except DescriptorError as error:
            raise Failure(f"{error}; pass the system's compiled .cell file") from None
