# SPDX-License-Identifier: GPL-2.0-only
"""What Linux uses now and a system config lacks. The firmware checks CPUs, RAM and the GIC."""

from collections.abc import Iterator

from ... import sysfs
from ...check.findings import Subject
from ...check.spans import Span, Spans, without
from ...descriptor import DescriptorError, SystemConfig
from .. import terminal
from ..failure import Failure
from .linux_state import ENABLED, LinuxState

MOST_SHOWN = 12


def report_drift(path: str, descriptor: bytes, is_learning: bool = False) -> None:
    linux = LinuxState()
    try:
        system = SystemConfig(descriptor)
    except DescriptorError:
        return  # the driver will say what is wrong with it
    if system.arch == "x86" or not sysfs.loaded() or linux.text(ENABLED) != "0":
        return
    found = [*(() if is_learning else drift(system, linux)), *boot_data(system, linux)]
    for problem in found[:MOST_SHOWN]:
        terminal.warn(f"{path}: {problem}")
    if len(found) > MOST_SHOWN:
        terminal.warn(
            f"{path}: there are {len(found) - MOST_SHOWN} more such differences; "
            'write a config for this machine with "jailhouse config create"'
        )


def _its_spans() -> list[Span]:
    """No config lists it: the driver tells the firmware."""
    from ..devicetree import dma
    from . import machine

    try:
        board = machine.running().board
    except (Failure, OSError):
        return []
    return [span for node in dma.its_nodes(board) for span in board.spans(node)]


def drift(system: SystemConfig, linux: LinuxState) -> Iterator[str]:
    root = Subject(0, system.root_cell, system, [])
    listed = [*root.physical.values(), *([] if system.pci_is_virtual else [root.ecam])]
    unlisted = [
        (span, missing)
        for span in linux.mappings()
        if (missing := without([span], listed))
        and not any(map(span.overlaps, [*root.gic, *root.smmus]))
    ]
    its = _its_spans() if unlisted else []
    for span, missing in unlisted:
        if not any(map(span.overlaps, its)):
            yield (
                f"Linux has mapped {missing[0]} for {linux.name_of(span)}, and root has no region "
                "there, so the next access will fault; add one, or enable with --learn"
            )
    for irq, name in linux.spis():
        if irq not in root.irqs:
            yield f"Linux uses interrupt {irq} for {name}, and root lacks it; add it to irqchips"


def boot_data(system: SystemConfig, linux: LinuxState) -> Iterator[str]:
    root, resources = Subject(0, system.root_cell, system, []), linux.resources()
    in_use = Spans(without(linux.early_reservations(), (span for span, _ in resources)))
    if taken := in_use.find(root.hypervisor):
        yield (
            f"Linux keeps boot data, such as its device tree, at {taken} in hypervisor_memory; "
            "move that, or have the boot loader put it lower"
        )
