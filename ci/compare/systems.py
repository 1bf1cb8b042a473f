# SPDX-License-Identifier: GPL-2.0-only
"""The systems that are compared."""

import enum
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial

from ci.descriptors import DIRECT_IRQ, TRUSTED_EOI, TRUSTED_SGI

from . import cells, kvm, native, xen
from .subject import Subject
from .workloads import Clock


class Role(enum.Enum):
    """It decides a system's targets."""

    NATIVE = "native"
    ROOT = "root"
    CELL = "cell"
    PEER = "peer"


@dataclass(frozen=True)
class System:
    name: str
    title: str
    role: Role
    boot: Callable[[Clock], AbstractContextManager[Subject]]
    quick: bool = False


WITH_EOI = DIRECT_IRQ | TRUSTED_EOI
TRUSTED = WITH_EOI | TRUSTED_SGI

NATIVE = System("native", "No hypervisor", Role.NATIVE, native.boot, quick=True)
SYSTEMS = (
    NATIVE,
    System("root-virtual", "Root, virtual", Role.ROOT, partial(cells.boot_root, 0), quick=True),
    System("root-direct", "Root, direct", Role.ROOT, partial(cells.boot_root, DIRECT_IRQ)),
    System("root-trusted", "Root, trusted", Role.ROOT, partial(cells.boot_root, TRUSTED)),
    System("cell-virtual", "Cell, virtual", Role.CELL, partial(cells.boot_cell, 0), quick=True),
    System("cell-eoi", "Cell, trusted EOI", Role.CELL, partial(cells.boot_cell, WITH_EOI)),
    System("cell-trusted", "Cell, trusted", Role.CELL, partial(cells.boot_cell, TRUSTED), True),
    System("kvm", "KVM guest", Role.PEER, kvm.boot, quick=True),
    System("xen-dom0", "Xen dom0", Role.PEER, partial(xen.boot, xen.DOM0), quick=True),
    System("xen-domu", "Xen domU", Role.PEER, partial(xen.boot, xen.DOMU)),
)
