# SPDX-License-Identifier: GPL-2.0-only
"""From a Request to a kernel and its tree, with their places."""

import os

from ...commands import BOARD_DTB, CMDLINE, DTB, SYSTEM
from ...devicetree import board
from ...devicetree.arm import GICV3, ArmBoard
from ...devicetree.fdt import flatten, read_tree
from ...devicetree.riscv import RiscvBoard
from ...devicetree.tree import Tree
from ...failure import About, Failure
from ...timing_advice import require_trusted_eoi
from .. import cmdline, inputs
from ..boot import Request
from . import boot_tree, sharing
from .arm64 import ArmCore
from .core import Core
from .generate import generate
from .kernel import ARCHITECTURES, read_kernel
from .layout import LOADER_SIZE, PARAMETERS, check_config, lay_out
from .riscv import RiscvCore


class ImageBoot:
    loader_room = LOADER_SIZE

    def __init__(self, request: Request) -> None:
        options, config, service = request.arguments.options, request.config, request.service
        self.description_label = options.get(DTB, "the generated tree")
        self._generated = DTB not in options

        with About(request.config_label):
            check_config(config)
            if config.arch == "arm64":
                require_trusted_eoi(config.irq_mode)
        with About(request.kernel_path):
            kernel = read_kernel(inputs.open_file(request.kernel_path), config.arch)

        if core := _core(request) if self._generated else None:
            with About(request.config_label):
                tree = generate(core)
        else:
            tree = _given_tree(request)
        self._tree = tree
        if CMDLINE in options:
            boot_tree.set_cmdline(tree, options[CMDLINE])
        parameters = cmdline.for_sharing(config, service, "earlycon" if config.uart else "")
        if core:
            with About(request.config_label):
                parameters += sharing.add_slots(tree, config, core.board, kernel)
        boot_tree.add_parameters(tree, parameters)
        with About(self.description_label):
            sharing.check_slots(tree, service)
            boot_tree.set_memory(tree, sharing.memory(config))
            boot_tree.set_initrd(tree, 0, request.initrd_size)
            tree_size = len(flatten(tree))
        layout = lay_out(config, tree_size, kernel, request.initrd_size, request.factor)
        boot_tree.set_initrd(tree, layout.initrd, request.initrd_size)

        self.kernel, self.was_packed = kernel.image, kernel.was_packed
        self.kernel_address, self.initrd_address = layout.kernel, layout.initrd
        self.description, self.description_address = flatten(tree), layout.tree
        self.loader_strings = {
            config.cpu_reset_address + PARAMETERS: f"kernel={layout.kernel:#x} dtb={layout.tree:#x}"
        }

    def description_to_load(self) -> bytes:
        if self._generated:
            boot_tree.set_seeds(self._tree)  # they fit in the page that the layout keeps free
        return flatten(self._tree)


def _given_tree(request: Request) -> Tree:
    options, config = request.arguments.options, request.config
    if BOARD_DTB in options or SYSTEM in options:
        raise Failure("--board-dtb and --sysconfig are for generating a tree; leave out --dtb")
    with About(options[DTB]):
        given = read_tree(inputs.open_file(options[DTB]))
        boot_tree.check_tree(given, len(config.cpus), ARCHITECTURES[config.arch].title)
    return given


def _core(request: Request) -> Core:
    options, config = request.arguments.options, request.config
    running = BOARD_DTB not in options
    path = options.get(BOARD_DTB, board.RUNNING_TREE)
    if running and not os.path.exists(path):
        raise Failure(
            f"there is no {path} to generate a tree from; "
            "pass the cell's tree with --dtb, or the board's with --board-dtb"
        )
    is_riscv = config.arch == "riscv"
    with About(path):
        tree, fix = read_tree(inputs.open_file(path)), "pass a tree for the cell with --dtb"
        described = (RiscvBoard if is_riscv else ArmBoard)(tree, running, fix)
    # A GICv2's CPU interface is where the system config says.
    is_gicv2 = not is_riscv and not described.controller.is_compatible(GICV3)
    system = None
    if config.pci_devices or SYSTEM in options or (is_gicv2 and running):
        system = request.system or inputs.system_config(request.arguments, "tree depends")
    return (RiscvCore if is_riscv else ArmCore)(config, described, system)
