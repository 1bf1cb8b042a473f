# SPDX-License-Identifier: GPL-2.0-only
"""The device tree that a board boots with."""

import shutil
from pathlib import Path

from . import host
from .board import DebianTree
from .cache import cached
from .kernel import Kernel


def adapt_tree(tree: DebianTree, kernel: Kernel) -> Path:
    """Return the kernel's tree with the changes that QEMU's model of the board needs."""
    original = kernel.trees / tree.file

    def fill(entry: Path) -> None:
        file = shutil.copyfile(original, entry / original.name)
        for node, names in tree.remove.items():
            for name in set(names) & set(host.run(["fdtget", "-p", file, node]).split()):
                host.run(["fdtput", "-d", file, node, name])
        for node, properties in tree.put.items():
            for name, value in properties.items():
                kind, words = ("s", [value]) if isinstance(value, str) else ("u", map(str, value))
                add = ["-p"] if node.startswith("/") else []
                host.run(["fdtput", *add, "-t", kind, file, node, name, *words])

    host.require({"fdtput": "device-tree-compiler"})
    return cached(f"tree-{original.stem}", (original, tree), fill) / original.name
