# SPDX-License-Identifier: GPL-2.0-only
"""What the driver's tests share: calls into driver_guest.py."""

import ast
import functools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ci.descriptors import MIB, PASSIVE_COMMREG, Cell, ram
from ci.descriptors import VIRTUAL_CONSOLE_ACTIVE as PRINTS
from ci.harness import Machine
from ci.ports import port_for

from .programs import PROGRAMS

OK = "OK"
SYSFS = "/sys/devices/jailhouse"

# JAILHOUSE_COMMAND
CMD_ENABLE, CMD_DISABLE, CMD_CREATE, CMD_LOAD, CMD_START, CMD_DESTROY = range(6)
CMD_INFO, CMD_CONFIG, CMD_HOLDINGS, CMD_LOG = range(6, 10)
FORCE, KEEP_MEMORY = 0x2, 0x4

# A cell's replies
DENIED, APPROVED = 2, 3

TAINT_DIED, TAINT_WARNED = 1 << 7, 1 << 9


class Rig:
    """`rig.name(...)` calls that function of driver_guest.py. Descriptors go as their bytes."""

    def __init__(self, machine: Machine) -> None:
        self.machine, self.port, self.code = machine, port_for(machine), PROGRAMS[machine.arch]
        machine.put("/tmp/driver_guest.py", Path(__file__).with_name("driver_guest.py"))
        self._server = machine.start("exec python3 /tmp/driver_guest.py 2>&1")

    def __getattr__(self, name: str):
        return functools.partial(self._call, name)

    def _call(self, name: str, *arguments, **keywords):
        self._server.write(f"{(name, _plain(arguments), _plain(keywords))!a}\n".encode())
        line = self._server.stdout.wait_for(r"(.*)\n", timeout=120)[1]
        self._server.stdout.clear()
        succeeded, result = ast.literal_eval(line)
        assert succeeded, result
        return result

    def sysfs(self, path: str) -> str:
        return self.read_file(f"{SYSFS}/{path}")

    def cell_on(self, *cpus: int, name: str = "", flags: int = PASSIVE_COMMREG, **fields) -> Cell:
        """A cell named after its first CPU, with 1 MiB that no other such cell has."""
        regions = (ram(self.port.cell_ram + cpus[0] * MIB), self.port.comm)
        name = name or f"cell{cpus[0]}"
        return self.port.cell(name=name, cpus=cpus, flags=flags | PRINTS, regions=regions, **fields)

    def run_cell(self, cell: Cell, image: bytes) -> None:
        images = [(cell.reset_address, image)]
        steps = [self.create(cell), self.load(cell.name, images), self.start(cell.name)]
        assert steps == [OK] * 3, self.kernel_messages()

    def cell_log(self, cell: str) -> bytes:
        answer = self.command(CMD_LOG, cell, data=bytes(4096))
        return answer["data"][: answer["size"]]

    def assert_kernel_is_well(self) -> None:
        taint = int(self.read_file("/proc/sys/kernel/tainted"))
        assert not taint & (TAINT_DIED | TAINT_WARNED), self.machine.kernel_log[-6000:]

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        before = self.snapshot()
        self.kernel_messages()
        yield
        assert self.snapshot() == before

    @contextmanager
    def for_one_test(self) -> Iterator["Rig"]:
        """Leave the machine as it was booted, or else closed."""
        self.kernel_messages()
        self.uevents()
        self.machine.uart.clear()
        yield self
        if self.machine.exit:
            return
        try:
            self.close_consoles()
            for cpu in range(self.machine.cpus):
                self.set_online(cpu, True)
            self.command(CMD_DISABLE, flags=FORCE)
            assert self.snapshot() == disabled(self.machine.cpus)
            self.assert_kernel_is_well()
        except BaseException:
            self.machine.close()
            raise


@functools.cache
def rig_on(machine: Machine) -> Rig:
    return Rig(machine)


def _plain(value):
    if isinstance(value, list | tuple):
        return type(value)(map(_plain, value))
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return bytes(value) if hasattr(value, "__bytes__") else value


def disabled(cpus: int = 4) -> dict[str, object]:
    """The snapshot of a machine without the hypervisor."""
    online = f"0-{cpus - 1}" if cpus > 1 else "0"
    return {
        "enabled": "0",
        "cells": {},
        "online": online,
        "pool": "0",
        "iomem": [],
        "references": 0,
    }


def wait_until(condition, what: str, timeout: float = 60) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"timed out waiting until {what}"
        time.sleep(0.01)
