# SPDX-License-Identifier: GPL-2.0-only
"""What a running Linux says of itself, in files that may also come from an archive."""

from collections.abc import Callable, Iterator

from ... import colors
from ...check.spans import Span

IOMEM = "/proc/iomem"
INTERRUPTS = "/proc/interrupts"
CMDLINE = "/proc/cmdline"
MAPPINGS = "/proc/vmallocinfo"
RESERVED = "/sys/kernel/debug/memblock/reserved"
ONLINE = "/sys/devices/system/cpu/online"
ENABLED = "/sys/devices/jailhouse/enabled"
CACHE_COLORS = "/sys/devices/jailhouse/cache_colors"
FILES = (IOMEM, INTERRUPTS, CMDLINE, MAPPINGS, RESERVED, ONLINE, ENABLED, CACHE_COLORS)

SYSTEM_RAM = "System RAM"
PAGE_SIZES = (0x10000, 0x4000, 0x1000)
FIRST_INTID = {
    **dict.fromkeys(("GICv3", "GICv2", "GIC-0"), 0),
    **dict.fromkeys(("GPCv2", "LIC", "MT_SYSIRQ", "sun6i-r-intc"), 32),
}
"""For the GIC, and for what an i.MX8MQ, Tegra, MediaTek or Allwinner has in front of it."""


def read_file(path: str) -> bytes:
    """Nothing, if this kernel lacks it or hides it."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def _number(word: str, base: int = 16) -> int:
    try:
        return min(int(word, base), 1 << 64)
    except ValueError:
        return -1


class LinuxState:
    """A line that makes no sense is skipped. For a mere device tree, all files are empty."""

    def __init__(self, read: Callable[[str], bytes] = read_file) -> None:
        self._read = read

    def text(self, path: str) -> str:
        return self._read(path).decode(errors="replace").strip("\n")

    def resources(self, outermost: bool = False) -> list[tuple[Span, str]]:
        """The entries of /proc/iomem. To all but root, it shows none."""
        found = []
        for line in self.text(IOMEM).split("\n"):
            extent, _, name = line.partition(" : ")
            first, _, last = extent.partition("-")
            if 0 <= _number(first) < _number(last) and not (outermost and line.startswith(" ")):
                found.append((Span(_number(first), _number(last) + 1), name))
        return found

    def ram(self) -> list[Span]:
        return [span for span, name in self.resources(True) if name.startswith(SYSTEM_RAM)]

    def unmapped_ram(self) -> list[Span]:
        """Such as that of EFI's run-time services, which Linux calls."""
        return [span for span, name in self.resources(True) if name == "reserved"]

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

    def num_colors(self) -> int:
        """0 without the driver."""
        count = _number(self.text(CACHE_COLORS), 10)
        return count if count > 0 and colors.is_count(count) else 0

    def name_of(self, span: Span) -> str:
        names = [name for claimed, name in self.resources() if claimed.overlaps(span)]
        return names[0] if names else "a driver"

    def spis(self) -> Iterator[tuple[int, str]]:
        """The INTIDs that have a handler, each with its name."""
        header, *lines = self.text(INTERRUPTS).split("\n")
        for line in lines:
            words = line.split()[1 + len(header.split()) :]
            is_gic = len(words) > 3 and words[0] in FIRST_INTID
            if is_gic and 32 <= (irq := FIRST_INTID[words[0]] + _number(words[1], 10)) < 1020:
                yield irq, " ".join(words[3:])
