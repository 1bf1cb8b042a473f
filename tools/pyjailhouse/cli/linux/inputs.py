# SPDX-License-Identifier: GPL-2.0-only
"""Finding and reading what the command line names, or leaves to the running system."""

import os

from ... import abi
from ...descriptor import CellConfig, DescriptorError, SystemConfig
from ...diag import refusal
from ...driver import Driver
from ..commands import ARCH, BOARD_DTB, DTB, FACTOR, LOADER, SYSTEM
from ..devicetree import board
from ..devicetree.fdt import read_tree
from ..devicetree.tree import Tree
from ..failure import About, Failure
from ..files import Source, find_installed, open_source, read_descriptor
from ..formats import ARM64_KERNEL, ZBOOT_KERNEL, identify
from ..grammar import Arguments
from .boot_tree import check_tree
from .generate import generate
from .layout import LOADER_SIZE

PIPE_LIMIT = 256 << 20
LOADER_NAME = "linux-loader.bin"


def open_file(path: str) -> Source:
    return open_source(path, PIPE_LIMIT)


def kind_of(path: str) -> str | None:
    """A pipe can be read only once, so it is let be."""
    with About(path):
        return identify(open_file(path)) if os.path.isfile(path) else None


def refuse_kernel_as_config(path: str) -> None:
    if kind_of(path) in (ARM64_KERNEL, ZBOOT_KERNEL):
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
        if config.arch != "arm64":
            raise Failure(f"this config is for {config.arch}; use one for arm64, the only port")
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


def find_loader(arguments: Arguments) -> str | None:
    return arguments.options[LOADER] if LOADER in arguments.options else find_installed(LOADER_NAME)


def loader(arguments: Arguments) -> tuple[str, Source]:
    path = find_loader(arguments)
    if path is None:
        raise Failure(f'cannot find {LOADER_NAME}; run "make install", or name it with --loader')
    with About(path):
        source = open_file(path)
        if source.size > LOADER_SIZE:
            raise Failure(f"it has {source.size} bytes, and {LOADER_SIZE} fit; use {LOADER_NAME}")
    return path, source


def tree(arguments: Arguments, config: CellConfig, label: str, system: SystemConfig | None) -> Tree:
    """`label` stands for the config in messages."""
    options = arguments.options
    if DTB in options:
        if BOARD_DTB in options or SYSTEM in options:
            raise Failure("--board-dtb and --sysconfig are for generating a tree; leave out --dtb")
        with About(options[DTB]):
            given = read_tree(open_file(options[DTB]))
            check_tree(given, len(config.cpus))
        return given

    running = BOARD_DTB not in options
    path = options.get(BOARD_DTB, board.RUNNING_TREE)
    if running and not os.path.exists(path):
        raise Failure(
            f"there is no {path} to generate a tree from; "
            "pass the cell's tree with --dtb, or the board's with --board-dtb"
        )
    with About(path):
        description = board.Board(
            read_tree(open_file(path)), running, "pass a tree for the cell with --dtb"
        )
    # A GICv2's CPU interface is where the system config says.
    is_gicv2 = not description.gic.is_compatible(board.GICV3)
    needed = config.pci_devices or SYSTEM in options or (is_gicv2 and running)
    system = (system or _system_config(arguments)) if needed else None
    with About(label):
        return generate(config, description, system)


def _system_config(arguments: Arguments) -> SystemConfig:
    if (path := arguments.options.get(SYSTEM)) is None:
        try:
            with Driver() as driver:
                return SystemConfig(driver.system_config())
        except OSError as error:
            reason = str(error.strerror).partition(";")[0]
            raise Failure(
                f"the cell's tree depends on the system config, and {reason}; "
                "name that config with --sysconfig"
            ) from None
    with About(path):
        try:
            return SystemConfig(read_descriptor(path))
        except DescriptorError as error:
            raise Failure(f"{error}; pass the system's compiled .cell file") from None
