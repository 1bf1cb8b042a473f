# SPDX-License-Identifier: GPL-2.0-only
"""What differs between the ports' default boards, for the tests and the soak that run on each.

RAM from `cell_ram` to `at(0x90000000)` is free on all of them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from signal import Signals
from typing import Any

from ci import descriptors as d
from ci import riscv_descriptors as rv
from ci.descriptors import Cell, Console, Irqchip, Link, Region, System
from ci.elf_files import EM_AARCH64, EM_RISCV, EM_X86_64
from ci.harness import CELLS, Machine
from ci.harness.arch import ARCHES


@dataclass(frozen=True, kw_only=True)
class Port:
    name: str
    board: str
    number: int
    """In descriptors."""
    elf_machine: int
    prefix: str
    """Of the shipped configs."""
    linked_system: System
    """The shipped one."""
    link: Link
    plain_system: System
    """Without ivshmem."""
    peer_cell: Callable[..., Cell]
    regions: Sequence[Region]
    """Those of a cell with 1 MiB of RAM. The last is the comm region."""
    uart: Console
    irqchips: Callable[[Sequence[int]], Sequence[Irqchip]]
    spare_irq: int
    """No device of root's uses it, or the next."""
    lowest_cpu: int
    """That a cell can have."""
    linux_ram: int
    """Linux uses the 4 MiB from here on."""
    counters: Sequence[str]
    """By their numbers, and without "vmexits_"."""
    abort: Signals
    """What a process of root's gets for an access that the hypervisor forbids."""
    crash: str
    """An action that stops a puppet's CPU. Behind PMP, only an access does."""
    crash_cause: str
    is_fenced: bool = False
    """With PMP, so a cell sees its RAM where that is."""
    ram_offset: int = 0
    """How much higher its RAM lies than arm64's."""

    def __str__(self) -> str:
        return self.name

    @property
    def kind(self) -> str:
        """Its name, with the mode where it has two."""
        modes = {False: "-h", True: "-pmp"}
        return self.name + modes[self.is_fenced] * (self.number == d.RISCV)

    def at(self, address: int) -> int:
        """The place that corresponds to that one in arm64's RAM."""
        return address + self.ram_offset

    @property
    def cell_ram(self) -> int:
        return self.at(d.CELL_RAM)

    def seen(self, address: int, translated: int = 0) -> int:
        """Where a cell sees that address, if its config asks for the other."""
        return address if self.is_fenced else translated

    @property
    def origin(self) -> int:
        """Where a cell sees `cell_ram`."""
        return self.seen(self.cell_ram)

    @property
    def firmware(self) -> int:
        """An address in the hypervisor's own memory."""
        return rv.MONITOR if self.is_fenced else self.plain_system.hypervisor_start

    def placed(self, cell: Cell) -> Cell:
        return rv.fenced(cell) if self.is_fenced and not cell.flags & d.G_STAGE else cell

    @property
    def comm(self) -> Region:
        return self.regions[-1]

    @property
    def root_name(self) -> str:
        return str(self.plain_system.root.name)

    @property
    def other(self) -> "Port":
        return next(port for port in PORTS.values() if port.name != self.name)

    def config(self, cell: str = "") -> str:
        """Where the guest has the shipped config of the system, or of that cell."""
        return f"{CELLS}/{self.prefix}{'-' * bool(cell)}{cell}.cell"

    def cell(self, irqs: Sequence[int] = (), **fields: Any) -> Cell:
        """As Cell() is on arm64."""
        chips = [*(self.irqchips(irqs) if irqs else ()), *fields.pop("irqchips", ())]
        plain = Cell(architecture=self.number, regions=self.regions, irqchips=chips)
        return self.placed(replace(plain, **fields))

    def system(self, **fields: Any) -> System:
        """As System() is on arm64."""
        return replace(self.plain_system, **fields)

    def with_root(self, **fields: Any) -> System:
        return self.system(root=replace(self.plain_system.root, **fields))


def _pc_peer_cell(peer: int = 1, cpu: int = 3, vectors: int = 16) -> Cell:
    """By default as configs/x86/qemu-x86-ivshmem-demo.c."""
    return d.pc_cell(
        name="ivshmem-demo" if peer == 1 else f"peer{peer}",
        flags=d.PASSIVE_COMMREG,
        cpus=[cpu],
        regions=[*d.PC_LINK.regions(peer), d.ram(0x3EF00000 - peer * d.MIB), d.PC_COMM],
        pci_devices=[d.PC_LINK.device(peer, vectors=vectors)],
        records=[d.emulated_uart(d.COM1)],
        console=d.SERIAL,
    )


def _without_link(system: System) -> System:
    devices = [device for device in system.root.pci_devices if device.type != d.IVSHMEM]
    return replace(system, root=replace(system.root, pci_devices=devices))


_COUNTERS = ("total", "mmio", "management", "hypercall")

ARM64 = Port(
    name="arm64",
    board="virt",
    number=d.ARM64,
    elf_machine=EM_AARCH64,
    prefix="qemu-arm64",
    linked_system=d.LINKED_SYSTEM,
    link=d.LINK,
    plain_system=System(),
    peer_cell=d.peer_cell,
    regions=Cell().regions,
    uart=d.PL011,
    irqchips=d.irqchips_for,
    spare_irq=100,
    lowest_cpu=0,
    linux_ram=0x50000000,
    counters=(
        *_COUNTERS,
        *("maintenance", "virt_irq", "virt_sgi", "psci", "smccc", "smc_denied"),
        *("deactivate", "wfi", "budget", "tlbi"),
    ),
    abort=Signals.SIGBUS,
    crash="read_actlr",
    crash_cause="instruction",
)
X86 = Port(
    name="x86",
    board="q35",
    number=d.X86,
    elf_machine=EM_X86_64,
    prefix="qemu-x86",
    linked_system=d.PC_SYSTEMS["q35"],
    link=d.PC_LINK,
    plain_system=_without_link(d.PC_SYSTEMS["q35"]),
    peer_cell=_pc_peer_cell,
    regions=(d.ram(), d.PC_COMM),
    uart=d.SERIAL,
    irqchips=lambda pins: [d.ioapic(pins)],
    spare_irq=5,
    lowest_cpu=1,
    linux_ram=0xA0000000,
    counters=(
        *_COUNTERS,
        *("pio", "xapic", "cr", "cpuid", "xsetbv", "exception", "msr_other", "msr_x2apic_icr"),
    ),
    abort=Signals.SIGSEGV,
    crash="triple_fault",
    crash_cause="triple",
)
RISCV = Port(
    name="riscv",
    board="virt",
    number=d.RISCV,
    elf_machine=EM_RISCV,
    prefix="qemu-riscv",
    linked_system=rv.SYSTEMS["virt"],
    link=rv.LINK,
    plain_system=rv.without_link(rv.SYSTEMS["virt"]),
    peer_cell=rv.peer_cell,
    regions=rv.REGIONS,
    uart=rv.UART,
    irqchips=rv.sources,
    spare_irq=70,
    lowest_cpu=0,
    linux_ram=0x90000000,
    counters=(*_COUNTERS, "sbi", "virt_irq", "virt_ipi", "virt_timer"),
    abort=Signals.SIGSEGV,
    crash="read_hstatus",
    crash_cause="instruction",
    ram_offset=rv.CELL_RAM - d.CELL_RAM,
)
RISCV_AIA = replace(
    RISCV,
    board="virt-aia",
    prefix="qemu-riscv-aia",
    linked_system=rv.SYSTEMS["virt-aia"],
    plain_system=rv.without_link(rv.SYSTEMS["virt-aia"]),
    peer_cell=partial(rv.peer_cell, irqchip=rv.APLIC),
    irqchips=partial(rv.sources, address=rv.APLIC),
)
"""Its cells name another interrupt controller."""
RISCV_PMP = replace(
    RISCV,
    board="virt-pmp",
    prefix="qemu-riscv-pmp",
    linked_system=replace(RISCV.linked_system, pmp_entries=16),
    plain_system=replace(RISCV.plain_system, pmp_entries=16),
    peer_cell=lambda *numbers, **options: rv.fenced(rv.peer_cell(*numbers, **options)),
    crash="load64",
    crash_cause="unmapped",
    is_fenced=True,
)

PORTS = {port.name: port for port in (ARM64, X86, RISCV)}
KINDS = (*PORTS.values(), RISCV_PMP)
"""What the shared tests run on."""


def ports_with(kernel: str) -> tuple[str, ...]:
    return tuple(name for name in PORTS if kernel in ARCHES[name].kernels)


def port_for(machine: Machine) -> Port:
    others = {port.board: port for port in (RISCV_AIA, RISCV_PMP)}
    return others.get(machine.board, PORTS[machine.arch])
