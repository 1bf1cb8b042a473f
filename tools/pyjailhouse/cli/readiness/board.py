# SPDX-License-Identifier: GPL-2.0-only
"""What the boards that have a device tree have in common."""

import os
from collections.abc import Callable
from typing import Generic, TypeVar

from ...diag import Refusal, refusal
from ..bringup import machine
from ..bringup.board.machine import BoardMachine
from ..devicetree import dma
from ..failure import Failure
from ..report import describe
from .common import OPTIONAL, SKIPPED, Survey, Verdict

KVM = "/sys/class/misc/kvm"
NO_TREE = "this is told from a device tree; boot with one, or check it in the board's manual"

Kind = TypeVar("Kind", bound=BoardMachine)


class BoardSurvey(Survey, Generic[Kind]):
    """And those of the device tree."""

    def __init__(self, kind: type[Kind]) -> None:
        super().__init__()
        self._kind = kind
        self.has_tree, self.has_kvm = machine.is_described(), os.path.exists(KVM)
        self._board: machine.Machine | Failure
        try:
            self._board = machine.running() if self.has_tree else Failure(NO_TREE)
        except Failure as error:
            self._board = error

    def refusal(self, *names: str) -> Refusal | None:
        """The driver's, if it is one of those."""
        return self.cpus if isinstance(self.cpus, Refusal) and self.cpus.name in names else None

    def by_tree(self, check: Callable[[Survey, Kind], Verdict]) -> Verdict:
        if not isinstance(self._board, self._kind):
            return Verdict(SKIPPED, str(self._board))
        try:
            return check(self, self._board)
        except Failure as error:
            return Verdict(SKIPPED, str(error))


def ram(_: Survey, board: BoardMachine) -> Verdict:
    if board.set_aside():
        return Verdict()
    return Verdict(
        OPTIONAL,
        'only "enable --auto" works without, by taking RAM from Linux; '
        '"config create" prints how to set some aside',
    )


def iommu(board: BoardMachine, kind: str, if_in_use: str) -> Verdict:
    """`if_in_use` names a refusal."""
    if not (units := dma.iommus(board.board)):
        return Verdict(
            OPTIONAL, f"the board has no {kind}; give devices with DMA only to cells that you trust"
        )
    if board.iommu_obstacle():
        return Verdict(OPTIONAL, describe(refusal(if_in_use, board.board.spans(units[0])[0].start)))
    return Verdict()
