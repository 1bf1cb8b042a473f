# SPDX-License-Identifier: GPL-2.0-only
"""The transmitters of the UARTs that a config can name, as far as a polling driver sees them.

A model starts as it comes out of reset, and notes in `misuse` what the hardware would not forgive.
"""

from typing import ClassVar

CHARACTER_US = 87  # at 115200 baud


class Model:
    DEPTH: ClassVar[int]
    REGISTERS: ClassVar[dict[int, tuple[str, int, int]]]
    """By offset: the name, the size, and the value after reset."""
    LINE: ClassVar[set[str]]
    """The registers that must not change while a character is on its way."""

    def __init__(self):
        self.values = {name: value for name, _, value in self.REGISTERS.values()}
        self.fifo = bytearray()
        self.sent = bytearray()
        self.misuse = []
        self.written = set()
        self.blocked = False
        self.now = self._busy = 0

    def __getitem__(self, name):
        return self.values[name]

    @property
    def full(self):
        return len(self.fifo) == self.DEPTH

    @property
    def on(self):
        return True

    def pass_time(self, microseconds):
        self.now += microseconds
        self._busy = self._busy + microseconds if self.fifo and self.on and not self.blocked else 0
        count, self._busy = divmod(self._busy, CHARACTER_US)
        self.sent += self.fifo[:count]
        del self.fifo[:count]

    def name(self, offset, size):
        name, right_size, _ = self.REGISTERS.get(offset, ("nothing", 0, 0))
        self.require(size == right_size, f"{size} bytes of {name} at {offset:#x}")
        return name

    def require(self, condition, misuse):
        if not condition:
            self.misuse.append(misuse)

    def read(self, name):
        return self.values.get(name, 0)

    def write(self, name, value):
        self.written.add(name)
        if name == "data":
            self.require(self.on and not self.full, "a byte for a UART that is off or full")
            self.fifo.append(value)
        else:
            self.require(name not in self.LINE or not self.fifo, f"{name} changes while it sends")
            self.values[name] = value


def flags(**bits):
    """flags(b3=True) is bit 3."""
    return sum(1 << int(name[1:]) for name, value in bits.items() if value)


class Pl011(Model):
    DEPTH = 32
    REGISTERS: ClassVar = {
        0x00: ("data", 4, 0),
        0x18: ("FR", 4, 0),
        0x24: ("IBRD", 4, 0),
        0x28: ("FBRD", 4, 1),
        0x2C: ("LCR_H", 4, 0),
        0x30: ("CR", 4, 0x301),  # as a boot loader or Linux leaves it
    }
    LINE: ClassVar = {"IBRD", "FBRD", "LCR_H"}
    latched = None

    @property
    def on(self):
        return self["CR"] & 0x101 == 0x101

    def read(self, name):
        return flags(b3=self.fifo, b5=self.full, b7=not self.fifo) if name == "FR" else self[name]

    def write(self, name, value):
        self.require(name not in self.LINE or not self["CR"] & 1, f"{name} changes while it is on")
        super().write(name, value)
        if name == "LCR_H":
            self.latched = self["IBRD"] + self["FBRD"] / 64

    def clocks_per_bit(self):
        return self["LCR_H"] & 0x6B == 0x60 and 16 * self.latched


NAMES_8250 = ("data", "IER", "FCR", "LCR", "MCR", "LSR")


class Bytes8250(Model):
    DEPTH = 16
    REGISTERS: ClassVar = {n: (name, 1, 0) for n, name in enumerate(NAMES_8250)}
    LINE: ClassVar = {"LCR"}

    def read(self, name):
        return flags(b5=not self.fifo, b6=not self.fifo) if name == "LSR" else self[name]

    def write(self, name, value):
        latch = {"data": "DLL", "IER": "DLM"} if self["LCR"] & 0x80 else {}
        super().write(latch.get(name, name), value)

    def clocks_per_bit(self):
        return self["LCR"] == 3 and 16 * (self["DLM"] * 256 + self["DLL"])


class Words8250(Bytes8250):
    REGISTERS: ClassVar = {4 * n: (name, 4, 0) for n, name in enumerate(NAMES_8250)}


class DesignWare(Words8250):
    """It ignores a write to LCR while input waits."""

    unread = 3

    def read(self, name):
        if name == "data":
            self.require(self.unread, "a read from an empty receiver, which may be a bus error")
            self.unread -= 1
        return super().read(name) | flags(b0=name == "LSR" and self.unread)

    def write(self, name, value):
        if name != "LCR" or not self.unread:
            super().write(name, value)


class Omap(Words8250):
    DEPTH = 64
    REGISTERS: ClassVar = {**Words8250.REGISTERS, 0x20: ("MDR1", 4, 7)}

    @property
    def on(self):
        return self["MDR1"] == 0

    def write(self, name, value):
        self.require(name != "data" or not (self["LCR"] & 0x80 and self.on), "DLL while it is on")
        super().write(name, value)


class Cadence(Model):
    DEPTH = 64
    REGISTERS: ClassVar = {
        0x00: ("CR", 4, 0x128),
        0x04: ("MR", 4, 0),
        0x18: ("BRGR", 4, 0x28B),
        0x2C: ("SR", 4, 0),
        0x30: ("data", 4, 0),
        0x34: ("BDIV", 4, 6),  # as for 115200 baud from 100 MHz
    }
    LINE: ClassVar = {"MR", "BRGR", "BDIV"}

    @property
    def on(self):
        return self["CR"] & 0x30 == 0x10

    def read(self, name):
        return flags(b3=not self.fifo, b4=self.full, b11=self.fifo) if name == "SR" else self[name]

    def write(self, name, value):
        self.require(name not in self.LINE or not self.on, f"{name} changes while it is on")
        super().write(name, value & ~3 if name == "CR" else value)  # the resets clear themselves

    def clocks_per_bit(self):
        return self["MR"] == 0x20 and self["BRGR"] * (self["BDIV"] + 1)


class Mvebu(Model):
    DEPTH = 32
    CLOCK_CHOICE = 0x89C00
    REGISTERS: ClassVar = {
        0x04: ("data", 4, 0),
        0x08: ("CTRL", 4, 0x600),
        0x0C: ("STAT", 4, 0),
        0x10: ("BRDV", 4, CLOCK_CHOICE | 0x3FF),
        0x14: ("OSAMP", 4, 0x3F3F3F3F),
    }
    LINE: ClassVar = {"CTRL", "BRDV", "OSAMP"}

    def read(self, name):
        status = flags(b5=not self.full, b6=not self.fifo, b11=self.full, b13=not self.fifo)
        return status if name == "STAT" else self[name]

    def clocks_per_bit(self):
        plain = (self["CTRL"], self["BRDV"] & ~0x3FF) == (0, self.CLOCK_CHOICE)
        return plain and (self["OSAMP"] & 0x3F or 16) * (self["BRDV"] & 0x3FF)


class Scif(Model):
    """The hardware only sets TDFE and TEND, and a write can only clear a flag."""

    DEPTH = 16
    SAMPLES = 32
    RECEIVED = 0x02
    REGISTERS: ClassVar = {
        0x00: ("SCSMR", 2, 0x21),
        0x04: ("SCBRR", 1, 0xFF),
        0x08: ("SCSCR", 2, 0x02),
        0x0C: ("data", 1, 0),
        0x10: ("status", 2, 0x60 | RECEIVED),
    }
    LINE: ClassVar = {"SCSMR", "SCBRR", "HSSRR"}

    @property
    def on(self):
        return self["SCSCR"] & 0x20

    def read(self, name):
        self.values["status"] |= flags(b5=len(self.fifo) <= self.DEPTH // 2, b6=not self.fifo)
        return self[name]

    def write(self, name, value):
        self.require(name not in self.LINE or not self.on, f"{name} changes while it is on")
        self.require(name != "status" or value & self.RECEIVED, "a receiver's flag is cleared")
        super().write(name, value & self[name] if name == "status" else value)

    def clocks_per_bit(self):
        plain = not (self["SCSMR"] or self["SCSCR"] & 3 or self.values.get("HSSRR"))
        return plain and self.SAMPLES * (self["SCBRR"] + 1)


class Hscif(Scif):
    DEPTH = 128
    REGISTERS: ClassVar = {**Scif.REGISTERS, 0x40: ("HSSRR", 2, 0x8007)}


class Scifa(Scif):
    DEPTH = 64
    SAMPLES = 16
    REGISTERS: ClassVar = {
        {0x0C: 0x20, 0x10: 0x14}.get(offset, offset): register
        for offset, register in Scif.REGISTERS.items()
    }


class Imx(Model):
    DEPTH = 32
    REGISTERS: ClassVar = {
        0x40: ("data", 4, 0),
        0x80: ("UCR1", 4, 0),
        0x84: ("UCR2", 4, 1),
        0x88: ("UCR3", 4, 0x700),
        0x90: ("UFCR", 4, 0x801),
        0x98: ("USR2", 4, 0),
        0xA4: ("UBIR", 4, 15),
        0xA8: ("UBMR", 4, 0),
        0xB4: ("UTS", 4, 0),
    }
    LINE: ClassVar = {"UCR2", "UFCR", "UBIR", "UBMR"}
    ratio = None

    @property
    def on(self):
        return self["UCR1"] & 1 and self["UCR2"] & 4

    def read(self, name):
        empty = not self.fifo
        status = {"UTS": flags(b4=self.full, b6=empty), "USR2": flags(b3=empty, b14=empty)}
        return status.get(name, self[name])

    def write(self, name, value):
        self.require(name != "UCR2" or value & 1, "a reset")
        super().write(name, value)
        if name == "UBMR":
            self.ratio = (value + 1) / (self["UBIR"] + 1)

    def clocks_per_bit(self):
        prescaler = (6, 5, 4, 3, 2, 1, 7)[self["UFCR"] >> 7 & 7]
        return self["UCR2"] & 0x4160 == 0x4020 and prescaler * 16 * self.ratio


class Lpuart(Model):
    DEPTH = 64
    REGISTERS: ClassVar = {
        0x10: ("BAUD", 4, 0x0F000004),
        0x14: ("STAT", 4, 0),
        0x18: ("CTRL", 4, 0),
        0x1C: ("data", 4, 0),
    }
    LINE: ClassVar = {"BAUD"}

    @property
    def on(self):
        return self["CTRL"] & 1 << 19

    def read(self, name):
        return flags(b22=not self.fifo, b23=not self.fifo) if name == "STAT" else self[name]

    def write(self, name, value):
        self.require(name != "BAUD" or not self["CTRL"] & 3 << 18, "BAUD changes while it is on")
        super().write(name, value)

    def clocks_per_bit(self):
        plain = not (self["CTRL"] & 0x12 or self["BAUD"] & 0x2000)
        return plain and ((self["BAUD"] >> 24 & 31) + 1) * (self["BAUD"] & 0x1FFF)
