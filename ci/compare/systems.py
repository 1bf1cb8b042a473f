# SPDX-License-Identifier: GPL-2.0-only
"""The systems that are compared."""

import enum
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial

from ci.descriptors import CHECKED, TRUSTED, TRUSTED_WITH_SGIS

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
    setup: str = ""
    """How a peer is configured. A reading counts only while this stays the same."""

    @property
    def is_ours(self) -> bool:
        return self.role in (Role.ROOT, Role.CELL)


def _root(name: str, title: str, mode: int, quick: bool = False) -> System:
    boot = partial(cells.boot_root, mode)
    return System(f"root-{name}", f"Root, {title}", Role.ROOT, boot, quick)


def _cell(name: str, title: str, mode: int, quick: bool = False) -> System:
    boot = partial(cells.boot_cell, mode)
    return System(f"cell-{name}", f"Cell, {title}", Role.CELL, boot, quick)


def _xen(title: str, domain: int, quick: bool = False) -> System:
    boot = partial(xen.boot, domain)
    return System(
        f"xen-{title.lower()}", f"Xen {title}", Role.PEER, boot, quick, xen.XEN_PARAMETERS
    )


NATIVE = System("native", "No hypervisor", Role.NATIVE, native.boot, quick=True)
SYSTEMS = {
    system.name: system
    for system in (
        NATIVE,
        _root("virtual", "virtual", 0, quick=True),
        _root("checked", "checked", CHECKED),
        _root("trusted-sgi", "trusted with SGIs", TRUSTED_WITH_SGIS),
        _cell("virtual", "virtual", 0, quick=True),
        _cell("trusted", "trusted", TRUSTED),
        _cell("trusted-sgi", "trusted with SGIs", TRUSTED_WITH_SGIS),
        System("kvm", "KVM guest", Role.PEER, kvm.boot, setup=kvm.SETUP),
        _xen("dom0", xen.DOM0, quick=True),
        _xen("domU", xen.DOMU),
    )
}
