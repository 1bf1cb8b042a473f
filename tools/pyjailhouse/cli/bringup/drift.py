# SPDX-License-Identifier: GPL-2.0-only
"""What Linux uses now and a system config lacks. The firmware checks CPUs and RAM."""

from collections.abc import Iterator
from contextlib import contextmanager

from ... import driver, sysfs
from ...check import ports
from ...check.findings import Subject
from ...check.spans import Span, Spans, without
from ...descriptor import DescriptorError, SystemConfig
from ...diag import Refusal
from .. import terminal
from ..failure import Failure
from .linux_state import ENABLED, IOPORTS, LinuxState

MOST_SHOWN = 12


def report_drift(path: str, descriptor: bytes, is_learning: bool = False) -> None:
    linux = LinuxState()
    try:
        system = SystemConfig(descriptor)
    except DescriptorError:
        return  # the driver will say what is wrong with it
    if system.arch != driver.ARCH or not sysfs.loaded() or linux.text(ENABLED) != "0":
        return
    found = [*(() if is_learning else drift(system, linux)), *boot_data(system, linux)]
    for problem in found[:MOST_SHOWN]:
        terminal.warn(f"{path}: {problem}")
    if len(found) > MOST_SHOWN:
        terminal.warn(
            f"{path}: there are {len(found) - MOST_SHOWN} more such differences; "
            'write a config for this machine with "jailhouse config create"'
        )


@contextmanager
def advising_on_ram(descriptor: bytes) -> Iterator[None]:
    """Around enabling. If a PC has not reserved that system's RAM, say exactly how to."""
    try:
        yield
    except Refusal as error:
        if error.name != "HYPERVISOR_NOT_RESERVED" or driver.ARCH != "x86":
            raise
        from .pc.memmap import steps_for

        steps = steps_for(LinuxState(), SystemConfig(descriptor))
        raise Failure(f"{error.message}; reserve it as follows, and reboot", steps) from None


def _its_spans() -> list[Span]:
    """No config lists it: the driver tells the firmware."""
    from . import machine
    from .arm.machine import ArmMachine

    try:
        if not isinstance(running := machine.running(), ArmMachine):
            return []
    except (Failure, OSError):
        return []
    return [span for node in running.board.its_nodes() for span in running.board.spans(node)]


def drift(system: SystemConfig, linux: LinuxState) -> Iterator[str]:
    root = Subject(0, system.root_cell, system, [])
    listed = [*root.physical.values(), *([] if system.pci_is_virtual else [root.ecam])]
    unlisted = [
        (span, missing)
        for span in linux.mappings()
        if (missing := without([span], listed))
        and not any(map(span.overlaps, [*root.controllers, *root.iommus, root.hypervisor]))
    ]
    its = _its_spans() if unlisted and system.arch == "arm64" else []
    for span, missing in unlisted:
        if not any(map(span.overlaps, its)):
            yield (
                f"Linux has mapped {missing[0]} for {linux.name_of(span)}, and root has no region "
                "there, so the next access will fault; add one, or enable with --learn"
            )
    for irq, name in linux.interrupts(system):
        if irq not in root.irqs:
            yield f"Linux uses interrupt {irq} for {name}, and root lacks it; add it to irqchips"
    for span, name in linux.resources() if root.is_pc else ():
        is_omitted = name.startswith("IOAPIC") and span.start not in system.ioapics
        if is_omitted and without([span], listed):
            yield (
                f"Linux has an IOAPIC at {span.start:#x}, and root lacks it, so the next access "
                "will fault; add it to irqchips, or enable with --learn"
            )
    served = [*root.ports, *ports.common(system)] if root.is_pc else []
    for span, name in linux.resources(path=IOPORTS) if root.is_pc else ():
        if not name.startswith(("PCI Bus", "pnp ")) and (missing := without([span], served)):
            yield (
                f'Linux has the ports {missing[0]} for "{name}", and root lacks them; '
                "add them to pio_regions, or enable with --learn"
            )


def boot_data(system: SystemConfig, linux: LinuxState) -> Iterator[str]:
    root, resources = Subject(0, system.root_cell, system, []), linux.resources()
    if root.is_pc:
        return
    in_use = Spans(without(linux.early_reservations(), (span for span, _ in resources)))
    if taken := in_use.find(root.hypervisor):
        yield (
            f"Linux keeps boot data, such as its device tree, at {taken} in hypervisor_memory; "
            "move that, or have the boot loader put it lower"
        )
