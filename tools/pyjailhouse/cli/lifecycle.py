# SPDX-License-Identifier: GPL-2.0-only
"""The subcommands that are one request to the driver."""

from .. import abi
from ..driver import Driver
from .commands import FORCE, KEEP_MEMORY
from .grammar import Arguments


def flags(arguments: Arguments) -> int:
    bits = {FORCE: abi.CMD_FORCE, KEEP_MEMORY: abi.CMD_KEEP_MEMORY}
    return sum(bits.get(option, 0) for option in arguments.options)


def enable(arguments: Arguments) -> None:
    from .failure import About
    from .files import read_descriptor

    about = About(arguments.files[0])
    with about:
        descriptor = read_descriptor(arguments.files[0])
    with Driver() as driver, about:
        driver.enable(descriptor)


def disable(arguments: Arguments) -> None:
    with Driver() as driver:
        driver.disable(flags(arguments))


def create(arguments: Arguments) -> None:
    from .failure import About
    from .files import read_descriptor

    about = About(arguments.files[0])
    with about:
        descriptor = read_descriptor(arguments.files[0])
    with Driver() as driver, about:
        driver.create(descriptor, flags(arguments))


def start(arguments: Arguments) -> None:
    with Driver() as driver:
        driver.start(arguments.cell, flags(arguments))


def shutdown(arguments: Arguments) -> None:
    with Driver() as driver:
        driver.load(arguments.cell, [], flags(arguments))


def destroy(arguments: Arguments) -> None:
    with Driver() as driver:
        driver.destroy(arguments.cell, flags(arguments))
