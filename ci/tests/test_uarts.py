# SPDX-License-Identifier: GPL-2.0-only
"""The firmware's and the inmate library's UART code, on the host against register models."""

import ctypes
import struct
import subprocess
from ctypes import CFUNCTYPE, c_uint32, c_uint64, c_void_p
from typing import NamedTuple

import pytest

from ci.harness import SOURCE

from . import uart_models as models

BASE, GATE = 0x10040, 0x20000
WORDS, INVERTED_GATE, MDR_QUIRK = 0x0002, 0x1000, 0x2000
TEXT = bytes(range(32, 256))  # more than any FIFO holds
SECOND = 1_000_000


class Kind(NamedTuple):
    model: type
    name: str
    type: int
    flags: int = WORDS
    clocks_per_step: int = 16


KINDS = [
    Kind(models.Bytes8250, "8250", 2, flags=0),
    Kind(models.Words8250, "8250", 2),
    Kind(models.DesignWare, "8250", 2),
    Kind(models.Omap, "8250", 2, flags=WORDS | MDR_QUIRK),
    Kind(models.Pl011, "PL011", 3),
    Kind(models.Cadence, "XUARTPS", 4),
    Kind(models.Mvebu, "MVEBU", 5),
    Kind(models.Hscif, "HSCIF", 6, clocks_per_step=32),
    Kind(models.Scifa, "SCIFA", 7),
    Kind(models.Imx, "IMX", 8),
    Kind(models.Lpuart, "IMX-LPUART", 9),
    Kind(models.Scif, "SCIF", 10, clocks_per_step=32),
]
each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.model.__name__)


class Rig:
    """uart_rig.c, with a model at BASE and a clock gate at GATE."""

    def __init__(self, directory, *options):
        paths = ("hypervisor", "hypervisor/include", "inmates/lib", "inmates/lib/include")
        includes = [f"-I{SOURCE / path}" for path in (*paths, "inmates/lib/arm64/include")]
        sources = [SOURCE / "ci/tests/uart_rig.c", "-xc", "-"]
        command = [
            "gcc",
            "-shared",
            "-fPIC",
            "-O1",
            "-Wall",
            "-Werror",
            *includes,
            *options,
            *sources,
        ]
        # Apart, because the library's header says that it is const.
        buffer = b"char cmdline[256];"
        subprocess.run([*command, "-o", directory / "rig.so"], input=buffer, check=True)
        self.library = ctypes.CDLL(str(directory / "rig.so"))
        self.library.rig_print.restype = ctypes.c_bool
        self.hooks = {
            "bus_read": CFUNCTYPE(c_uint32, c_void_p, c_uint32)(self._read),
            "bus_write": CFUNCTYPE(None, c_void_p, c_uint32, c_uint32)(self._write),
            "pass_time": CFUNCTYPE(c_uint64, c_uint64)(self._pass_time),
        }
        for name, hook in self.hooks.items():
            c_void_p.in_dll(self.library, name).value = ctypes.cast(hook, c_void_p).value
        self.gate = 0

    def _read(self, address, size):
        if address == GATE:
            return self.gate
        return self.uart.read(self.uart.name(address - BASE, size))

    def _write(self, address, size, value):
        if address == GATE:
            self.uart.require(size == 4 and not self.uart.written, "the clock comes too late")
            self.gate = value
        else:
            self.uart.write(self.uart.name(address - BASE, size), value)

    def _pass_time(self, microseconds):
        self.uart.pass_time(microseconds)
        return self.uart.now

    def print(self, uart, type, flags=0, *, address=BASE, divider=0, gate=(0, 0), cmdline=""):
        """Print TEXT. Return how many microseconds that took, or None if there is no driver."""
        self.uart, start = uart, uart.now
        (ctypes.c_char * 256).in_dll(self.library, "cmdline").value = cmdline.encode()
        console = struct.pack("<QIHHIIQ", address, 0x1000, type, flags, divider, *gate)
        accepted = self.library.rig_print(console, TEXT, c_uint64(len(TEXT)))
        took = uart.now - start
        uart.pass_time(SECOND)
        assert not uart.misuse
        return took if accepted else None


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    return Rig(tmp_path_factory.mktemp("firmware"), "-DFIRMWARE")


@pytest.fixture(scope="module")
def inmate(tmp_path_factory):
    return Rig(tmp_path_factory.mktemp("inmate"))


@pytest.fixture(params=["firmware", "inmate"])
def either(request):
    return request.getfixturevalue(request.param)


def in_use(inmate, kind):
    """A UART that somebody has set up, and whose FIFO they have just filled."""
    uart = kind.model()
    inmate.print(uart, kind.type, kind.flags, divider=1)
    uart.sent.clear()
    uart.written.clear()
    uart.fifo += b"." * uart.DEPTH
    if "status" in uart.values:
        uart.values["status"] &= ~0x60
    return uart


@each_kind
def test_a_uart_in_use_gets_every_byte_and_keeps_its_settings(either, inmate, kind):
    uart = in_use(inmate, kind)
    either.print(uart, kind.type, kind.flags)
    assert uart.sent == b"." * uart.DEPTH + TEXT
    assert uart.written <= {"data", "status"}


@each_kind
def test_a_transmitter_that_is_off_is_switched_on(either, firmware, kind):
    uart = kind.model()
    if either is firmware and kind.flags & MDR_QUIRK:
        uart.values["MDR1"] = 0  # that flag is for inmates
    either.print(uart, kind.type, kind.flags)
    assert uart.sent == TEXT


@each_kind
def test_a_blocked_uart_costs_one_wait(either, firmware, inmate, kind):
    uart = in_use(inmate, kind)
    uart.blocked = True
    limit = 21_000 if either is firmware else SECOND + 1000
    assert 0 < either.print(uart, kind.type, kind.flags) < limit
    assert not uart.written


@each_kind
@pytest.mark.parametrize("used", [False, True])
def test_the_divider_sets_the_baud_rate_and_8n1(inmate, kind, used):
    uart = in_use(inmate, kind) if used else kind.model()
    divider = 200 if issubclass(kind.model, models.Scif) else 651
    inmate.print(uart, kind.type, kind.flags, divider=divider)
    assert uart.clocks_per_bit() == kind.clocks_per_step * divider
    assert uart.sent == b"." * uart.DEPTH * used + TEXT


@each_kind
def test_the_command_line_overrides_the_config(inmate, kind):
    uart = kind.model()
    cmdline = f"con-type={kind.name} con-base={BASE:#x} con-divider=13"
    cmdline += f" con-regdist-1={int(not kind.flags & WORDS)}"
    inmate.print(uart, 1, kind.flags ^ WORDS, address=0x30000, divider=5, cmdline=cmdline)
    assert uart.clocks_per_bit() == kind.clocks_per_step * 13
    assert uart.sent == TEXT


@pytest.mark.parametrize(
    ("flags", "gate", "cmdline", "after"),
    [
        (0, (31, GATE), "", 0x8000_00F0),
        (INVERTED_GATE, (4, GATE), "", 0xE0),
        (0, (0, 0), f"con-clock-reg={GATE:#x} con-gate-nr=5 con-gate-inverted", 0xD0),
        (INVERTED_GATE, (1, GATE), "con-gate-inverted=0", 0xF2),
        (0, (1, 0), "", 0xF0),
    ],
)
def test_the_clock_gate_opens_first(inmate, flags, gate, cmdline, after):
    inmate.gate = 0xF0
    inmate.print(models.Scif(), 10, flags, gate=gate, cmdline=cmdline)
    assert inmate.gate == after


@pytest.mark.parametrize("type", [0, 1, 11, 0xFFFF])
def test_other_types_are_not_touched(either, type):
    assert either.print(models.Pl011(), type) is None


@each_kind
def test_the_firmware_stays_in_the_uarts_page(firmware, kind):
    assert firmware.print(kind.model(), kind.type, kind.flags, address=0x10FFC) is None


def test_the_smallest_firmware_drives_only_the_pl011(tmp_path):
    rig = Rig(tmp_path, "-DFIRMWARE", "-DCONFIG_NO_OTHER_UARTS")
    driven = [kind.name for kind in KINDS if rig.print(kind.model(), kind.type) is not None]
    assert driven == ["PL011"]
