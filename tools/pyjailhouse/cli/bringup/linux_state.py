# SPDX-License-Identifier: GPL-2.0-only
"""What a running Linux says of itself, in files that may also come from an archive."""

import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from glob import glob

from ... import abi, colors
from ...check.spans import Span
from ...descriptor import STANDARD_IOAPIC, SystemConfig

IOMEM = "/proc/iomem"
IOPORTS = "/proc/ioports"
INTERRUPTS = "/proc/interrupts"
CMDLINE = "/proc/cmdline"
MAPPINGS = "/proc/vmallocinfo"
RESERVED = "/sys/kernel/debug/memblock/reserved"
ONLINE = "/sys/devices/system/cpu/online"
ENABLED = "/sys/devices/jailhouse/enabled"
CPUINFO = "/proc/cpuinfo"
FIRMWARE_MAP = "/sys/firmware/memmap"
IRQS = "/sys/kernel/irq"
CACHE_COLORS = "/sys/devices/jailhouse/cache_colors"
FILES = (IOMEM, INTERRUPTS, CMDLINE, MAPPINGS, RESERVED, ONLINE, ENABLED, CACHE_COLORS)

SYSTEM_RAM = "System RAM"
IOAPICS = ("IO-APIC", "IR-IO-APIC")
ISA_IRQS = 16
PAGE_SIZES = (0x10000, 0x4000, 0x1000)
FIRST_INTID = {
    **dict.fromkeys(("GICv3", "GICv2", "GIC-0"), 0),
    **dict.fromkeys(("GPCv2", "LIC", "MT_SYSIRQ", "sun6i-r-intc"), 32),
}
"""For the GIC, and for what an i.MX8MQ, Tegra, MediaTek or Allwinner has in front of it."""
SOURCE = re.compile(r"(?:SiFive PLIC|APLIC-MSI\S*) ([0-9]{1,4}) (?:Level|Edge)(?: -\S+)? (.+)")


def read_file(path: str, limit: int = -1) -> bytes:
    """Nothing, if this kernel lacks it or hides it."""
    try:
        with open(path, "rb") as file:
            return file.read(limit)
    except OSError:
        return b""


def _number(word: str, base: int = 16) -> int:
    try:
        return min(int(word, base), 1 << 64)
    except ValueError:
        return -1


def matches(path: str, pattern: str) -> bool:
    """As for a shell, a * does not match a slash."""
    return path.count("/") == pattern.count("/") and fnmatchcase(path, pattern)


def read_below(directory: str, patterns: tuple[str, ...], limit: int) -> dict[str, bytes]:
    """In the order of the patterns, without what is empty or cannot be read."""
    files = {}
    for pattern in patterns:
        for name in sorted(glob(pattern[1:], root_dir=directory)):
            path = os.path.join(directory, name)
            if os.path.isfile(path) and (data := read_file(path, limit)):
                files[f"/{name}"] = data
    return files


def pin_numbers(system: SystemConfig, irq: int, pin: int) -> list[int]:
    """What Linux's interrupt at an IOAPIC's pin may be. It only shows whether that is the first."""
    is_first = irq == pin or irq < ISA_IRQS
    return [
        index * abi.IOAPIC_IRQS + pin
        for index, address in enumerate(system.ioapics)
        if (address == STANDARD_IOAPIC) == is_first
    ]


class LinuxState:
    """A line that makes no sense is skipped. For a mere device tree, all files are empty."""

    def __init__(
        self, read: Callable[[str], bytes] = read_file, find: Callable[[str], list[str]] = glob
    ) -> None:
        self.read, self._find = read, find

    @classmethod
    def of(cls, files: dict[str, bytes]) -> "LinuxState":
        return cls(
            lambda path: files.get(path, b""),
            lambda pattern: [path for path in files if matches(path, pattern)],
        )

    def find(self, pattern: str) -> list[str]:
        return sorted(self._find(pattern))

    def number(self, path: str) -> int:
        """-1 if the file has none."""
        return _number(self.text(path), 0)

    def text(self, path: str) -> str:
        return self.read(path).decode(errors="replace").strip("\n")

    def resources(self, outermost: bool = False, path: str = "") -> list[tuple[Span, str]]:
        """The entries of /proc/iomem, or of a file like it. To all but root, it shows none."""
        found = []
        for line in self.text(path or IOMEM).split("\n"):
            extent, _, name = line.partition(" : ")
            first, _, last = extent.partition("-")
            is_shown = 0 <= _number(first) <= _number(last) and _number(last)
            if is_shown and not (outermost and line.startswith(" ")):
                found.append((Span(_number(first), _number(last) + 1), name))
        return found

    def ram(self) -> list[Span]:
        return [span for span, name in self.resources(True) if name.startswith(SYSTEM_RAM)]

    def firmware_map(self) -> list[tuple[Span, str]]:
        """A PC's. Unlike /proc/iomem, it is as it was before the kernel's parameters."""
        found = []
        for path in self.find(f"{FIRMWARE_MAP}/*/type"):
            first, last = (self.number(f"{path[:-4]}{name}") for name in ("start", "end"))
            if 0 <= first < last:
                found.append((Span(first, last + 1), self.text(path)))
        return found

    def unmapped_ram(self) -> list[Span]:
        """Such as that of EFI's run-time services, which Linux calls."""
        return [span for span, name in self.resources(True) if name.lower() == "reserved"]

    def early_reservations(self) -> list[Span]:
        """Among them is the device tree, which Linux goes on reading even above mem=."""
        ends = (line.partition(":")[2].split("..") for line in self.text(RESERVED).split("\n"))
        pairs = ((_number(pair[0]), _number(pair[1][:18])) for pair in ends if len(pair) == 2)
        return [Span(first, last + 1) for first, last in pairs if 0 <= first <= last]

    def mappings(self) -> list[Span]:
        """The registers that drivers have mapped, whether or not they have claimed them."""
        found = []
        for words in map(str.split, self.text(MAPPINGS).split("\n")):
            addresses = [_number(word[5:]) for word in words if word.startswith("phys=")]
            if "ioremap" in words[3:] and addresses:
                found.append((addresses[0], _number(words[1], 10)))
        # Each size includes a guard page.
        page = next((p for p in PAGE_SIZES if all(n > p and n % p == 0 for _, n in found)), 0x1000)
        return sorted({Span(at, at + size - page) for at, size in found if at >= 0 and size > page})

    def processors(self) -> list[dict[str, str]]:
        """The fields of each that is online."""
        blocks = (
            {
                key.strip(): value.strip()
                for key, _, value in (line.partition(":") for line in lines)
            }
            for lines in map(str.splitlines, self.text(CPUINFO).split("\n\n"))
        )
        return [fields for fields in blocks if "processor" in fields]

    def num_colors(self) -> int:
        """0 without the driver."""
        count = _number(self.text(CACHE_COLORS), 10)
        return count if count > 0 and colors.is_count(count) else 0

    def name_of(self, span: Span) -> str:
        names = [name for claimed, name in self.resources() if claimed.overlaps(span)]
        return names[0] if names else "a driver"

    def _handlers(self) -> Iterator[tuple[int, list[str]]]:
        """Linux's number, and the words that follow the counts."""
        header, *lines = self.text(INTERRUPTS).split("\n")
        for words in filter(None, map(str.split, lines)):
            yield _number(words[0].removesuffix(":"), 10), words[1 + len(header.split()) :]

    def interrupts(self, system: SystemConfig) -> Iterator[tuple[int, str]]:
        """Those that have a handler, as that system numbers them, each with its name."""
        for number, words in self._handlers():
            if len(words) > 3 and words[0] in FIRST_INTID:
                if 32 <= (irq := FIRST_INTID[words[0]] + _number(words[1], 10)) < 1020:
                    yield irq, " ".join(words[3:])
            elif match := SOURCE.match(" ".join(words)):
                yield int(match[1]), match[2]
            elif len(words) > 2 and words[0] in IOAPICS:
                pin = _number(words[1].partition("-")[0], 10)
                for irq in pin_numbers(system, number, pin) if 0 <= pin < abi.IOAPIC_PINS else ():
                    yield irq, " ".join(words[2:])
