# SPDX-License-Identifier: GPL-2.0-only
"""Checks configs with no machine at hand. Errors are what the firmware would refuse."""

from collections.abc import Sequence

from ..descriptor import CellConfig, SystemConfig
from . import (
    advice,
    cache,
    capacity,
    dma,
    fence,
    form,
    hardware,
    links,
    ownership,
    ports,
    recovery,
    riscv,
    sharing,
    timing,
    ways,
)
from .findings import Finding, Subject

__all__ = ["Finding", "check"]

OWN_RULES = (
    *(*form.RULES, *timing.RULES, *sharing.RULES, *recovery.RULES, *dma.RULES, *ports.RULES),
    *(*ways.RULES, *riscv.RULES, *fence.RULES),
    *(*advice.RULES, cache.own_ram, cache.devices),
)
JOINT_RULES = (
    *ownership.RULES,
    *sharing.JOINT_RULES,
    *recovery.JOINT_RULES,
    *dma.JOINT_RULES,
    *ports.JOINT_RULES,
    *ways.JOINT_RULES,
    *links.RULES,
)


def check(
    system: SystemConfig, cells: Sequence[CellConfig], board: hardware.Hardware | None = None
) -> list[Finding]:
    """The cells are taken to exist side by side, and to be created in this order."""
    findings: list[Finding] = []
    subjects = [
        Subject(index, config, system, findings)
        for index, config in enumerate([system.root_cell, *cells])
    ]
    for index, subject in enumerate(subjects):
        for rule in OWN_RULES:
            rule(subject)
        for joint_rule in JOINT_RULES:
            joint_rule(subject, subjects[:index])
    recovery.mutual(subjects)
    capacity.ledger(subjects)
    fence.roots_entries(subjects)
    cache.neighbours(subjects)
    dma.protection(subjects, board.devices if board else None)
    if board:
        for board_rule in hardware.RULES:
            board_rule(board, subjects)
    return sorted(findings, key=lambda finding: finding.config)
