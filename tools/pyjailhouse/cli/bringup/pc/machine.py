# SPDX-License-Identifier: GPL-2.0-only
"""A PC, from its ACPI tables and from what its Linux says."""

import functools
from collections.abc import Sequence

from ....check.findings import ADDRESS_BITS
from ....check.form import MAX_CPUS, MAX_VECTORS
from ....check.hardware import Hardware
from ....check.spans import Span
from ....descriptor import SystemConfig
from ... import quantities, terminal
from ...failure import About, Failure
from ..bindings import Bound
from ..cells import Wish
from ..draft import CellDraft, Console, SystemDraft
from ..linux_state import ONLINE, LinuxState
from ..machine import Machine
from ..system import plain_name
from ..timing import Timing
from . import consoles, devices, memmap, pins, ram
from . import system as root
from .layout import PcLayout, extra_ram
from .pci import PcDevice
from .platform import Platform

CPUS, DMI = "/sys/devices/system/cpu", "/sys/class/dmi/id"
AMD = ("AuthenticAMD", "HygonGenuine")
LINK_SLOTS = (*range(0x0E, 0x1F), *range(0x0D, 0, -1))


class Pc(Machine):
    hypervisor_is_on_top, link_vectors, numbers_messages = False, MAX_VECTORS, False

    def __init__(self, label: str, linux: LinuxState, running: bool = False) -> None:
        super().__init__(label, linux, running)
        vendor, name = (linux.text(f"{DMI}/{f}").strip() for f in ("sys_vendor", "product_name"))
        self.model = f"{vendor} {name}".strip() or "a PC"
        self.root_name = plain_name(*("-".join(text.split()[:2]) for text in (vendor, name)))
        self.processors = linux.processors()
        bits = "".join(cpu.get("address sizes", "") for cpu in self.processors[:1])[:2]
        self.address_bits = (
            min(max(int(bits), 32), ADDRESS_BITS) if bits.isdecimal() else ADDRESS_BITS
        )

    @functools.cached_property
    def platform(self) -> Platform:
        with About(self.label):
            return Platform(self.linux, self.parameters)

    def require_hypervisor_support(self, assume_psci: bool = False) -> None:
        if not self.cpus():
            raise Failure(f"{self.label}: /proc/cpuinfo shows no CPU; collect it again")
        if excess := root.excess(self):
            raise Failure(excess)

    def survey(self) -> Hardware:
        ports = [Span(each.start, each.stop) for each in self.platform.fadt.controls]
        present = self.linux.find(f"{CPUS}/cpu[0-9]*/uevent")
        count = max(len(present), max(self.cpus(), default=0) + 1)
        return Hardware(count, None, self.parameters, [], guarded_ports=ports)

    def _numbered(self) -> dict[int, dict[str, str]]:
        numbers = {str(number): number for number in range(MAX_CPUS)}
        return {numbers[c["processor"]]: c for c in self.processors if c["processor"] in numbers}

    def cpus(self) -> list[int]:
        online = self.linux.text(ONLINE)
        return quantities.cpu_list(ONLINE, online) if online else sorted(self._numbered())

    def cores(self) -> list[list[int]]:
        found: dict[tuple[str, str], list[int]] = {}
        for number, cpu in self._numbered().items():
            core = cpu.get("physical id", ""), cpu.get("core id", f"cpu{number}")
            found.setdefault(core, []).append(number)
        return list(found.values())

    def last_cache(self, cpu: int) -> tuple[str, int]:
        for level in self.linux.find(f"{CPUS}/cpu{cpu}/cache/index[0-9]")[-1:]:
            if size := memmap.number(self.linux.text(f"{level}/size")):
                return self.linux.text(f"{level}/shared_cpu_list"), size[0]
        return "", 0

    def accepted(self, timing: Timing) -> Timing:
        """Interrupts are direct anyway, and no invalidation leaves the cell's CPUs."""
        if timing.colors:
            raise Failure(
                "a PC's cache hashes addresses, and has no colours; divide its ways instead, with "
                "--cache-ways"
            )
        if timing.budget:
            raise Failure(
                "on a PC, the hypervisor has no budgets; throttle the cell's memory accesses "
                "instead, with --bandwidth"
            )
        first = self.processors[0] if self.processors else {}
        flags = first.get("flags", "").split()
        for wanted, flag, what in (
            (timing.ways, "cat_l3", "ways of the cache (CAT)"),
            (timing.bandwidth, "mba", "memory bandwidth (MBA)"),
        ):
            if wanted and flag not in flags:
                raise Failure(f"this PC's CPUs cannot allocate {what}; do without that")
        if timing.bandwidth and not timing.bandwidth[is_amd := first.get("vendor_id") in AMD]:
            form = (
                "as a rate; write it as in 2000MB/s" if is_amd else "as a share; write it as in 30%"
            )
            raise Failure(f"this PC's CPUs take a limit on bandwidth {form}")
        return timing._replace(irq="virtual", local_tlbi=False)

    def installed_ram(self) -> list[Span]:
        return ram.installed(self)

    def set_aside(self, warn: bool = False) -> list[Span]:
        found = ram.set_aside(self)
        was_meant = memmap.mangled(self.parameters) or memmap.reservation(self.parameters)
        if warn and was_meant and not found:
            problem, wanted = ram.lack(self)
            terminal.warn(problem, memmap.steps(self.linux, self.parameters, wanted))
        return found

    def propose(self, size: int) -> Span:
        return ram.propose(self, size)

    def instructions(self, reserve: Span | None, devices: Sequence[str]) -> str:
        words = self.platform.iommu_parameters()
        if not reserve:
            words += map(memmap.spelled, filter(None, [memmap.reservation(self.parameters)]))
            words += [word for word in self.parameters if word.startswith("mem=")]
        parts = [f"Boot Linux with:\n\n  {' '.join(words)}\n"] * bool(words)
        if reserve:
            parts.append(memmap.steps(self.linux, self.parameters, reserve))
        return "\n".join(parts)

    def hypervisor_size(self, colored: int = 0) -> int:
        return root.hypervisor_size(self, colored)

    def draft_system(
        self,
        timing: Timing,
        hypervisor: Span,
        for_cells: Sequence[Span],
        shared: Sequence[Span] = (),
        at_once: bool = False,
    ) -> SystemDraft:
        system = root.draft_system(self, hypervisor, for_cells, shared)
        system.root.timing = timing
        return system

    def console_named(self, name: str) -> Console:
        return consoles.named(self, name)

    def layout(self, cell: CellDraft, system: SystemConfig) -> PcLayout:
        return PcLayout(cell, system, root.occupied_by_apics(system.ioapics))

    def extra_ram(self, wish: Wish) -> int:
        return extra_ram(wish)

    def spare_irqs(self, system: SystemConfig) -> list[int]:
        return pins.spare(self, system)

    def calling_irqs(self, system: SystemConfig) -> list[int]:
        return pins.for_calls(self, system)

    def link_bdfs(self) -> list[int]:
        taken = {device.bdf >> 3 for device in self.platform.devices if not device.domain}
        return [slot << 3 for slot in LINK_SLOTS if slot not in taken]

    def device_name(self, typed: str) -> str:
        return devices.find(self, typed).name

    def is_console(self, name: str) -> bool:
        return self.device_name(name) in consoles.linuxs(self)

    def _devices(self, names: Sequence[str]) -> list[devices.Device]:
        return list(dict.fromkeys(devices.find(self, name) for name in names))

    def add_devices(self, cell: CellDraft, system: SystemConfig, wish: Wish) -> Console | None:
        uarts = [devices.add(self, cell, system, device) for device in self._devices(wish.nodes)]
        return next(filter(None, uarts), None)

    def release(self, names: Sequence[str], system: SystemConfig) -> Bound:
        for device in self._devices(names):
            devices.refuse_if_in_use(self, system, device)
        return {}

    def pci_device(self, domain: int, bdf: int) -> PcDevice:
        return PcDevice(self, domain, bdf)
