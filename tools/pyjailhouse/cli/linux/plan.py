# SPDX-License-Identifier: GPL-2.0-only
"""All that a boot needs, read and checked before anything is changed."""

from ... import driver
from ...descriptor import CellConfig, SystemConfig
from ..commands import INITRD
from ..failure import About, Failure
from ..files import Source
from ..formats import X86_KERNEL, identify
from ..grammar import Arguments
from ..placement import Piece
from ..virtio.wishes import Service
from . import inputs
from .boot import Boot, Request
from .initrd import check_initrd

LEAST_MEMORY = 32 << 20


class Plan:
    """`system` stands in for the config that the hypervisor is enabled with."""

    def __init__(
        self,
        arguments: Arguments,
        config: CellConfig,
        service: Service,
        system: SystemConfig | None = None,
    ) -> None:
        options, factor = arguments.options, inputs.factor(arguments)
        self.config, self.service = config, service
        *config_path, self.kernel_path = arguments.files
        self.config_path = config_path[0] if config_path else f'cell "{config.name}"'
        self.initrd_path = options.get(INITRD, "")

        with About(self.config_path):
            _check_cpus(config)
        with About(self.initrd_path):
            self.initrd = inputs.open_file(self.initrd_path) if INITRD in options else Source(b"")
        files = (self.config_path, self.kernel_path, self.initrd.size)
        self.boot = _boot(Request(arguments, config, service, system, *files, factor))
        with About(self.initrd_path):
            check_initrd(self.initrd, config.arch)  # last, since it reads the whole file

    def pieces(self, loader_path: str, loader: Source) -> list[Piece]:
        """What to copy, in order."""
        boot = self.boot
        if loader.size > boot.loader_room:
            raise Failure(
                f"{loader_path}: it has {loader.size} bytes, and {boot.loader_room} fit; "
                f"use the {inputs.LOADER_NAME} that was built for {self.config.arch}"
            )
        strings = boot.loader_strings.items()
        parts = [
            (loader_path, self.config.cpu_reset_address, loader),
            *((loader_path, at, Source(text.encode() + b"\0")) for at, text in strings),
            (boot.description_label, boot.description_address, Source(boot.description_to_load())),
            (self.kernel_path, boot.kernel_address, boot.kernel),
            (self.initrd_path, boot.initrd_address, self.initrd),
        ]
        return [Piece(label, at, source.size, source) for label, at, source in parts if source.size]


def check_kernel(source: Source) -> str:
    """Where there is no config yet. Return its architecture."""
    if identify(source) == X86_KERNEL:
        from .x86.kernel import read_bzimage

        read_bzimage(source)
        return "x86"
    from .image.kernel import architecture_of, read_kernel

    arch = architecture_of(source, "riscv" if driver.ARCH == "riscv" else "arm64")
    read_kernel(source, arch)
    return arch


def least_memory(arguments: Arguments) -> int:
    """For a cell that is yet to be made."""
    kernel, initrd = arguments.files[0], arguments.options.get(INITRD)
    if inputs.kind_of(kernel) != X86_KERNEL:
        return LEAST_MEMORY
    from .x86.boot import memory_for

    return max(LEAST_MEMORY, memory_for(kernel, initrd))


def _boot(request: Request) -> Boot:
    if request.config.arch == "x86":
        from .x86.boot import X86Boot

        return X86Boot(request)
    from .image.boot import ImageBoot

    return ImageBoot(request)


def _check_cpus(config: CellConfig) -> None:
    if not config.cpus:
        raise Failure("the cell has no CPU; set a bit in .cpus")
    if not config.own_cpus:
        raise Failure("all of the cell's CPUs are spares; give it one of its own to start on")
