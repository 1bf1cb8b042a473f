# SPDX-License-Identifier: GPL-2.0-only
"""What is counted, and what each count is held against."""

from dataclasses import dataclass, replace

COUNTERS = (
    *("total", "mmio", "management", "hypercall", "maintenance", "virq", "vsgi", "psci", "smccc"),
    *("smc_denied", "deactivate", "wfi", "budget", "tlbi"),
)
"""The exit counters, by their numbers."""


@dataclass(frozen=True)
class Path:
    name: str
    """As the inmate and the kernel module print it."""
    title: str
    counter: str
    """The exit counter that each sample must advance."""
    jailhouse: int | None = None
    """Jailhouse's count, as stated in Documentation/performance.md. It is not measured here."""
    target: int | None = None
    target_is_extra: bool = False
    """The target is in addition to the count with no hypervisor."""


TIMER = Path("timer", "Virtual timer, deadline to handler", "virq", 207, 20)
SGI_SELF = Path("sgi-self", "SGI to self, to the handler", "vsgi", 1401, 80)
SGI_OTHER = Path("sgi-other", "SGI to another CPU, to its handler", "vsgi", None, 180, True)
DOORBELL = Path("doorbell", "ivshmem doorbell, to another CPU's handler", "mmio", None, 200)
VIRTIO = (
    Path("notify", "virtio notification that interrupts root", "mmio", None, 150),
    Path("status", "Read virtio's interrupt status", "mmio", None, 150),
    Path("acknowledge", "Acknowledge a virtio interrupt", "mmio", None, 150),
)

CELL = (
    TIMER,
    Path("ppi", "Physical timer, deadline to handler", "virq", None, 20),
    Path("spi", "SPI, from its line to the handler", "virq", None, 20),
    SGI_SELF,
    SGI_OTHER,
    DOORBELL,
    Path("hypercall", "Hypercall", "hypercall", 139, 70),
    Path("psci", "PSCI_VERSION", "psci", 138, 70),
    Path("typer", "Read GICD_TYPER", "mmio", 286, 140),
    Path("isenabler", "Read GICD_ISENABLER1", "mmio", 922, 200),
    *VIRTIO,
)

_LOADS = {
    "+1": "1 pending",
    "+2": "2 pending",
    "+3": "3 pending",
    "+pending": "6 pending",
    "+active": "4 active and 2 pending",
}

LOADED = tuple(
    Path(path.name + suffix, f"{path.title.partition(',')[0]}, {load}", path.counter)
    for path in (TIMER, SGI_SELF, SGI_OTHER)
    for suffix, load in _LOADS.items()
)

ROOT = (
    replace(TIMER, title="Linux's timer, deadline to handler", jailhouse=None),
    replace(SGI_SELF, title="IPI to self", jailhouse=None),
    replace(SGI_OTHER, title="IPI to another CPU"),
)

GICV2 = (
    *(replace(path, jailhouse=None) for path in CELL),
    *(path for path in LOADED if path.name.endswith(("+3", "+pending"))),
)

AWAKE = Path("timer-awake", "Virtual timer, with the CPU awake", "virq")
DIRECT = (
    AWAKE,
    replace(TIMER, title="Virtual timer, from `wfi`"),
    *(path for path in CELL if path.name in ("spi", "sgi-self", "sgi-other", "doorbell")),
    Path("deactivate", "Deactivation in EOImode 1, after the handler", "deactivate"),
    Path("mask", "Write to the priority mask", "total"),
)
"""Counted in each interrupt mode."""

IN_ASSEMBLY = ("timer", "timer-awake", "ppi", "spi", "sgi-self", "sgi-other", "deactivate", "mask")
"""No compiler has a part in these, while a list register is free."""
