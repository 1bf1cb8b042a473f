# SPDX-License-Identifier: GPL-2.0-only
"""An ivshmem device, through the driver uio_ivshmem. Each failure says what to do."""

import errno
import mmap
import os
import select
from contextlib import ExitStack
from pathlib import Path

from . import words

PCI_DEVICES = Path("/sys/bus/pci/devices")
NODES = Path("/dev")
IDS = ("0x110a", "0x4106")
DRIVER = "uio_ivshmem"

ID, PEERS, INT_CONTROL, DOORBELL, STATE = range(5)
WRITABLE = ("registers", "rw_section", "output_section")


def addresses() -> list[str]:
    """The PCI addresses of this system's ivshmem devices, in order."""
    return sorted(
        device.name
        for device in PCI_DEVICES.glob("*")
        if (_read(device / "vendor"), _read(device / "device")) == IDS
    )


def _read(file: Path) -> str:
    try:
        return file.read_text().strip()
    except OSError:
        return ""  # the device has just gone


def _find(which: int | str) -> tuple[str, Path]:
    """Return the PCI address and the UIO directory."""
    known = addresses()
    if not known:
        advice = "enable the hypervisor, with a config that has one in its pci_devices"
        raise OSError(errno.ENODEV, f"there is no ivshmem device; {advice}")
    if isinstance(which, int):
        matches = known[which : which + 1] if which >= 0 else []
    else:
        wanted = which.strip().lower()
        matches = [name for name in known if wanted in (name, name.partition(":")[2])]
    if not matches:
        choices = ", ".join(known)
        raise OSError(errno.ENODEV, f"there is no ivshmem device {which!r}; choose from: {choices}")

    address = matches[0]
    for directory in (PCI_DEVICES / address).glob("uio/*"):
        if _read(directory / "name") == DRIVER:
            return address, directory
    if (driver := PCI_DEVICES / address / "driver").exists():
        problem = f"belongs to the driver {driver.resolve().name}; unbind that"
    elif Path("/sys/module", DRIVER).exists():
        problem = f'is not bound to {DRIVER}; check its shmem_protocol, and "dmesg"'
    else:
        problem = f'has no driver; load it with "modprobe {DRIVER}"'
    raise OSError(errno.ENODEV, f"ivshmem device {address} {problem}")


class Device:
    """`which` is an index into addresses(), or one of them. Use in a `with` block, or close it."""

    def __init__(self, which: int | str = 0) -> None:
        self.address, directory = _find(which)
        with ExitStack() as self._resources:
            self._open(NODES / directory.name)
            sections = {
                _read(entry / "name"): self._map(entry) for entry in directory.glob("maps/map*")
            }
            self._registers = words.registers(sections["registers"])
            self._resources.callback(self._registers.release)
            self._states = words.longs(sections["state_table"])
            self._resources.callback(self._states.release)
            self._inputs = sections.get("input_sections", memoryview(b""))
            self.common = sections.get("rw_section", memoryview(b""))
            """The section that all peers may write."""
            self.output = sections.get("output_section", memoryview(b""))
            """This peer's output section."""
            self.id: int = self._registers[ID]
            self.peers: int = self._registers[PEERS]
            self._resources = self._resources.pop_all()

    def _open(self, node: Path) -> None:
        try:
            self._fd = os.open(node, os.O_RDWR | os.O_NONBLOCK)
        except OSError as error:
            advice = "run as root" if isinstance(error, PermissionError) else "mount devtmpfs"
            raise OSError(error.errno, f"cannot open {node} ({error.strerror}); {advice}") from None
        self._resources.callback(os.close, self._fd)
        self._poll = select.poll()
        self._poll.register(self._fd, select.POLLIN)

    def _map(self, entry: Path) -> memoryview:
        index, size = int(entry.name.removeprefix("map")), int(_read(entry / "size"), 0)
        rights = mmap.PROT_READ | (mmap.PROT_WRITE if _read(entry / "name") in WRITABLE else 0)
        pages = mmap.mmap(self._fd, size, prot=rights, offset=index * mmap.PAGESIZE)
        return self._keep(memoryview(self._resources.enter_context(pages)))

    def _keep(self, view: memoryview) -> memoryview:
        self._resources.callback(view.release)
        return view

    def __enter__(self) -> "Device":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Views that were taken of the sections must have been released or dropped."""
        self._resources.close()

    def fileno(self) -> int:
        """Readable after an interrupt. Call arm() first, and wait(0) afterwards."""
        return self._fd

    def input(self, peer: int) -> memoryview:
        """A peer's output section, to read."""
        size = len(self._inputs) // max(self.peers, 1)
        return self._inputs[peer * size : (peer + 1) * size]

    def state(self, peer: int) -> int:
        return self._states[peer // 2] >> peer % 2 * 32 & 0xFFFFFFFF

    def set_state(self, state: int) -> None:
        """A change rings all other peers."""
        self._registers[STATE] = state

    def ring(self, peer: int, vector: int = 0) -> None:
        self._registers[DOORBELL] = peer << 16 | vector

    def arm(self) -> None:
        """Accept one interrupt. Look for work after this, and only then wait."""
        self._registers[INT_CONTROL] = 1

    def wait(self, timeout: float | None = None) -> bool:
        """Return whether there has been an interrupt since the last call."""
        if not self._poll.poll(None if timeout is None else max(timeout, 0) * 1000):
            return False
        try:
            os.read(self._fd, 4)
        except BlockingIOError:
            return False
        except OSError:
            reason = "the hypervisor was disabled, or the driver unbound"
            raise OSError(
                errno.ENODEV, f"ivshmem device {self.address} is gone: {reason}"
            ) from None
        return True
