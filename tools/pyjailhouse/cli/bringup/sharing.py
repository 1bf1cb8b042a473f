# SPDX-License-Identifier: GPL-2.0-only
"""What a user asks for about sharing: virtio devices, pooled memory and spare CPUs."""

from collections.abc import Sequence
from typing import NamedTuple

from ... import abi
from ...descriptor import CellConfig, MemRegion
from .. import quantities
from ..commands import BALLOON, MIN_MEMORY, POOL_SIZE, PRIVATE, SLOTS, SPARE_CPUS, TRANSPORT
from ..failure import Failure
from ..grammar import Option
from ..virtio.wishes import MMIO, TRANSPORTS, WINDOW, Device, Service, devices_from
from ..wording import byte_size
from .timing import Timing


def bounce_window(config: CellConfig) -> MemRegion | None:
    """A cell is private if root sees none of the RAM that its program is loaded into."""
    is_open = any(region.is_served() and region.is_loadable() for region in config.memory_regions)
    return None if is_open else config.window


class Sharing(NamedTuple):
    """What is left open is 0 or empty."""

    devices: tuple[Device, ...] = ()
    transport: str = ""
    is_private: bool = False
    minimum: int = 0
    pool: int = 0
    spares: tuple[int, ...] = ()
    slots: int = 0
    """For devices that are named later."""

    @property
    def num_slots(self) -> int:
        return self.slots + len(self.devices)

    def service(self, is_linux: bool) -> Service:
        transport = self.transport or (MMIO if is_linux else WINDOW)
        # A window is private as it is.
        return Service(self.devices, transport, self.is_private and transport == MMIO)

    def service_for(self, config: CellConfig, is_linux: bool) -> Service:
        """A config says itself whether the cell is private, and whether it has a window."""
        wish, is_private = self, bounce_window(config) is not None
        if self.is_private and not is_private:
            raise Failure(
                "a private cell needs a window; give JAILHOUSE_MEM_VIRTIO to a region that is not "
                "loadable, and to no other"
            )
        if self.devices and is_linux:
            wish = self._replace(is_private=is_private)
        elif self.devices and not self.transport and (self.is_private or not config.window):
            wish = self._replace(transport=MMIO)
        wish.check_devices(is_linux)
        return wish.service(is_linux)

    def has_window(self, is_linux: bool) -> bool:
        return self.num_slots > 0 and (self.is_private or self.service(is_linux).transport != MMIO)

    def shares_ram(self, is_linux: bool) -> bool:
        return self.num_slots > 0 and not self.has_window(is_linux)

    def check_devices(self, is_linux: bool) -> None:
        if not self.num_slots and (self.transport or self.is_private):
            raise Failure(
                "--virtio and --private are about virtio devices; name one, as with --rng"
            )
        if is_linux and self.service(is_linux).transport != MMIO:
            raise Failure(
                f"Linux has no driver for --virtio {self.transport}; leave that out, "
                "and use --private to keep its RAM from root"
            )
        if is_linux and self.is_private and Device("balloon") in self.devices:
            raise Failure(
                "Linux's balloon does not work through a bounce window; "
                "do without --private, or give the cell fixed memory and no balloon"
            )

    def check(self, is_linux: bool, size: int, cpus: Sequence[int], timing: Timing) -> None:
        """Whether it goes with the rest of a generated cell."""
        self.check_devices(is_linux)
        if not self.minimum and (self.pool or Device("balloon") in self.devices):
            what = "a pool" if self.pool else "a balloon"
            raise Failure(f"{what} is for a cell whose memory can shrink; add --min-memory SIZE")
        if self.minimum > size:
            raise Failure(
                f"its minimum, {byte_size(self.minimum)}, is more than the {byte_size(size)} that "
                "it starts with; raise --memory, which is its maximum"
            )
        if 0 < self.pool < size:
            raise Failure(
                f"it starts with {byte_size(size)}, and the pool has only {byte_size(self.pool)}; "
                "raise --pool"
            )
        if timing.colors and self.minimum:
            raise Failure("a pool has pages of all colours; do without --colors or --min-memory")
        if timing.colors and self.shares_ram(is_linux):
            fix = "add --private" if is_linux else "use --virtio window"
            raise Failure(f"coloured RAM cannot be shared with root; {fix}, or do without --colors")
        if both := sorted({*cpus} & {*self.spares}):
            raise Failure(f"CPU {both[0]} is both its own and a spare; name it once")
        if self.spares and (timing.budget or timing.irq != "virtual"):
            what = "a budget" if timing.budget else f"{timing.irq} interrupts"
            raise Failure(f"a cell with {what} needs a fixed set of CPUs; do without --spare-cpus")


def from_options(options: Sequence[tuple[Option, str]], prefix: str = "--") -> Sharing:
    """`prefix` makes an option's name of a key."""
    wish = Sharing()
    for option, value in options:
        name = prefix + option.spellings[-1].removeprefix("--")
        if option is TRANSPORT:
            if (mode := quantities.plain(value)) not in TRANSPORTS:
                raise Failure(f'{name} is "{value}"; choose from: {", ".join(TRANSPORTS)}')
            wish = wish._replace(transport=mode)
        elif option is PRIVATE:
            wish = wish._replace(is_private=True)
        elif option is MIN_MEMORY:
            wish = wish._replace(minimum=quantities.size(name, value))
        elif option is POOL_SIZE:
            wish = wish._replace(pool=quantities.size(name, value))
        elif option is SPARE_CPUS:
            wish = wish._replace(
                spares=(*sorted({*wish.spares, *quantities.cpu_list(name, value)}),)
            )
        elif option is SLOTS:
            wish = wish._replace(slots=quantities.count(name, value, 1, abi.VIRTIO_MAX_SLOTS))
    if wish.minimum and not wish.slots and BALLOON not in dict(options):
        options = [*options, (BALLOON, "")]
    return wish._replace(devices=devices_from(options))
