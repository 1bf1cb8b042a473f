# SPDX-License-Identifier: GPL-2.0-only
"""All that a boot needs, read and checked before anything is changed."""

from ...descriptor import CellConfig, SystemConfig
from ..commands import CMDLINE, DTB, INITRD
from ..devicetree.fdt import flatten
from ..failure import About
from ..files import Source
from ..grammar import Arguments
from ..placement import Piece
from ..timing_advice import require_trusted_eoi
from ..virtio.wishes import Service
from . import boot_tree, inputs, sharing
from .initrd import check_initrd
from .kernel import read_kernel
from .layout import PARAMETERS, check_config, lay_out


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
        self._tree_label = options.get(DTB, "the generated tree")
        self._generated = DTB not in options

        with About(self.config_path):
            check_config(config)
            require_trusted_eoi(config.irq_mode)
        with About(self.kernel_path):
            self.kernel = read_kernel(inputs.open_file(self.kernel_path))
        with About(self.initrd_path):
            self.initrd = inputs.open_file(self.initrd_path) if INITRD in options else Source(b"")

        self._tree = inputs.tree(arguments, config, self.config_path, system)
        if CMDLINE in options:
            boot_tree.set_cmdline(self._tree, options[CMDLINE])
        parameters = sharing.parameters(config, service)
        if self._generated:
            with About(self.config_path):
                parameters += sharing.add_slots(self._tree, config, self.kernel)
        boot_tree.add_parameters(self._tree, parameters)
        with About(self._tree_label):
            sharing.check_slots(self._tree, service)
            boot_tree.set_memory(self._tree, sharing.memory(config))
            boot_tree.set_initrd(self._tree, 0, self.initrd.size)
            tree_size = len(flatten(self._tree))
        self.layout = lay_out(config, tree_size, self.kernel, self.initrd.size, factor)
        boot_tree.set_initrd(self._tree, self.layout.initrd, self.initrd.size)
        self.blob = flatten(self._tree)
        self.parameters = f"kernel={self.layout.kernel:#x} dtb={self.layout.tree:#x}"

        with About(self.initrd_path):
            check_initrd(self.initrd)  # last, since it reads the whole file

    def pieces(self, loader_path: str, loader: Source) -> list[Piece]:
        """What to copy, in order."""
        if self._generated:
            boot_tree.set_seeds(self._tree)  # they fit in the page that the layout keeps free
        reset = self.config.cpu_reset_address
        parts = [
            (loader_path, reset, loader),
            (loader_path, reset + PARAMETERS, Source(self.parameters.encode() + b"\0")),
            (self._tree_label, self.layout.tree, Source(flatten(self._tree))),
            (self.kernel_path, self.layout.kernel, self.kernel.image),
            (self.initrd_path, self.layout.initrd, self.initrd),
        ]
        return [Piece(label, at, source.size, source) for label, at, source in parts if source.size]
