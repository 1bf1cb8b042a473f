# SPDX-License-Identifier: GPL-2.0-only
"""What any tree, generated or the user's, is checked for and told before a kernel gets it."""

import os
from collections.abc import Sequence

from ... import terminal
from ...devicetree.tree import Node, Tree, wide
from ...failure import Failure
from .. import cmdline
from ..memory import Bank

CPUS_32_BIT = {f"arm,cortex-a{number}" for number in (5, 7, 8, 9, 12, 15, 17)}
CPUS = {"riscv": "RISC-V", "arm,": "arm64", "PowerPC": "PowerPC", "mips": "MIPS", "intel,": "x86"}
"""By how their names begin."""


def check_tree(tree: Tree, num_cpus: int, wanted: str) -> None:
    """`wanted` is the cell's architecture, as CPUS has it."""
    root = tree.root
    if root.child("images") and root.child("configurations"):
        raise Failure("this is a FIT image; take the tree out of it with dumpimage")
    if any(node.child("__overlay__") for node in root.children):
        raise Failure("this is an overlay; apply it to a tree with fdtoverlay")
    for cpu in (root.child("cpus") or Node("")).children:
        for name in (*cpu.strings("compatible"), cpu.name):
            arch = next((arch for start, arch in CPUS.items() if name.startswith(start)), wanted)
            if (arch := "32-bit Arm" if name in CPUS_32_BIT else arch) != wanted:
                raise Failure(
                    f'this tree is for {arch}: {cpu.path} is "{name}"; '
                    f"use one for {wanted}, or leave out --dtb"
                )
    cpus = [node for node in root.walk() if node.is_type("cpu") and node.is_enabled()]
    if len(cpus) > num_cpus:
        terminal.warn(
            f"the tree has {len(cpus)} CPUs, and the cell {num_cpus}; if it is the whole board's, "
            "Linux will fault on a device that the cell lacks, so leave out --dtb"
        )
    for node in root.walk():
        if node.name == "psci" and node.strings("method") == ["hvc"]:
            terminal.warn(f'{node.path} has the method "hvc", on which a cell faults; use "smc"')


def set_memory(tree: Tree, banks: Sequence[Bank]) -> None:
    root = tree.root
    widths = root.bus_cells
    numbers = b""
    for bank in banks:
        for value, cells in zip((bank.start, bank.end - bank.start), widths, strict=True):
            if not 1 <= cells <= 2 or value >> 32 * cells:
                raise Failure(
                    f"its #address-cells and #size-cells, {widths[0]} and {widths[1]}, cannot "
                    f"describe the RAM at {bank.start:#x}-{bank.end - 1:#x}; set both to 2"
                )
            numbers += value.to_bytes(4 * cells, "big")
    # Linux would add up all such nodes, and fault on the first page that the cell lacks.
    root.children = [n for n in root.children if not (n.is_type("memory") or n.name == "memory")]
    root.add(Node("memory", {"device_type": "memory", "reg": numbers}))


def set_cmdline(tree: Tree, text: str) -> None:
    _chosen(tree).update({"bootargs": cmdline.encoded(text)})


def add_parameters(tree: Tree, parameters: Sequence[str]) -> None:
    text = "".join(_chosen(tree).strings("bootargs")[:1])
    if (longer := cmdline.extended(text, parameters)) != text:
        set_cmdline(tree, longer)


def set_initrd(tree: Tree, start: int, size: int) -> None:
    """The tree's size depends only on whether there is one."""
    chosen = _chosen(tree)
    for name, address in (("linux,initrd-start", start), ("linux,initrd-end", start + size)):
        chosen.properties.pop(name, None)
        if size:
            chosen.update({name: wide(address)})


def set_seeds(tree: Tree) -> None:
    """A cell has no firmware to ask for entropy. These must never reach a file."""
    _chosen(tree).update({"kaslr-seed": os.urandom(8), "rng-seed": os.urandom(32)})


def _chosen(tree: Tree) -> Node:
    return tree.root.child("chosen") or tree.root.add(Node("chosen"))
