# SPDX-License-Identifier: GPL-2.0-only
"""What the RISC-V tests share: their machines, and a puppet's view of the hardware."""

import functools
import re
from typing import Any

import pytest

from ci import descriptors as d
from ci import riscv_descriptors as rv
from ci.harness import Machine
from ci.system.puppet import Cpu, Puppet, Stage

PLIC_BOARD: dict[str, Any] = {}
# Linux has claimed the APLIC's registers, which /dev/mem would then lack.
AIA_BOARD: dict[str, Any] = {"board": "virt-aia", "append": "iomem=relaxed"}
WITHOUT_SSTC: dict[str, Any] = {"qemu": "-cpu rv64,sstc=false"}
LARGEST_CPU: dict[str, Any] = {"board": "virt-aia", "qemu": "-cpu max"}

PMP_BOARD: dict[str, Any] = {"board": "virt-pmp", "append": "iomem=relaxed"}
PMP_WITHOUT_SSTC: dict[str, Any] = {"board": "virt-pmp", "qemu": "-cpu rv64,h=false,sstc=false"}
BOARDS = [
    pytest.param(PLIC_BOARD, id="plic", marks=pytest.mark.once),
    pytest.param(AIA_BOARD, id="aia"),
]
MODELS = [
    *BOARDS,
    pytest.param(WITHOUT_SSTC, id="no-sstc", marks=pytest.mark.once),
    pytest.param(LARGEST_CPU, id="max", marks=pytest.mark.once),
]
FENCED = [
    pytest.param(PMP_BOARD, id="pmp"),
    pytest.param(PMP_WITHOUT_SSTC, id="pmp-no-sstc", marks=pytest.mark.once),
]

BASE, TIME, IPI, RFENCE = 0x10, 0x54494D45, 0x735049, 0x52464E43
HSM, SRST, DBCN, PMU = 0x48534D, 0x53525354, 0x4442434E, 0x504D55
HART_START, HART_STOP, HART_STATUS, HART_SUSPEND = (HSM | n << 32 for n in range(4))
STARTED, STOPPED = 0, 1
FAILED, NOT_SUPPORTED, INVALID_PARAM, INVALID_ADDRESS, ALREADY_THERE = -1, -2, -3, -5, -6

IPI_IRQ = 0x1001
"""As the inmate library numbers it."""
SOFTWARE, EXTERNAL = 0x2, 0x200
"""In sie."""
EIP = 0x80

RTC, RTC_SOURCE = 0x101000, 11
RTC_ALARM_LOW, RTC_ALARM_HIGH, RTC_ENABLE, RTC_CLEAR = (RTC + n for n in (0x8, 0xC, 0x10, 0x1C))


@functools.cache
def harts_of(machine: Machine) -> list[int]:
    """The IDs, by Linux's numbers. Ask while it has all CPUs."""
    found = re.findall(r"^hart\s*: (\d+)", machine.run("cat /proc/cpuinfo").stdout, re.MULTILINE)
    assert len(found) == machine.cpus
    return [int(hart) for hart in found]


def file_of(hart: int) -> int:
    """Where a cell sees its interrupt file. The guest file that it really has is the next page."""
    return rv.IMSIC + 2 * hart * d.PAGE


class HartStage(Stage):
    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self.harts = harts_of(machine)

    def devmem(self, address: int, bits: int, value: int | None = None) -> int:
        """One access by root. Python's would go byte by byte."""
        written = "" if value is None else value % 2**bits
        return int(self.machine.run(f"devmem {address} {bits} {written}").check().stdout or "0", 16)

    def start_with_rtc(self, name: str, cpus: list[int]) -> Puppet:
        return self.start(name, cpus, [d.device(RTC)], irqs=[RTC_SOURCE])


def ring_rtc(cpu: Cpu) -> None:
    """Raise its line, by an alarm for a time that is past."""
    for register, value in (RTC_CLEAR, 1), (RTC_ENABLE, 1), (RTC_ALARM_HIGH, 0), (RTC_ALARM_LOW, 0):
        cpu.call("store32", register, value)


def take_pending(cpu: Cpu) -> set[int]:
    """The identities that wait in its interrupt file, which is then empty."""
    words = [cpu.call("file_word", EIP + 2 * word, -1) for word in range(4)]
    return {n for n in range(256) if words[n // 64] >> n % 64 & 1}
