# SPDX-License-Identifier: GPL-2.0-only
"""What the driver's tests share: calls into driver_guest.py, and cells of a few instructions."""

import ast
import functools
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ci.descriptors import CELL_RAM, COMM, MIB, PASSIVE_COMMREG, Cell, ram
from ci.descriptors import VIRTUAL_CONSOLE_ACTIVE as PRINTS
from ci.harness import Machine
from ci.harness.arch import find_arch

OK = "OK"
SYSFS = "/sys/devices/jailhouse"

# JAILHOUSE_COMMAND
CMD_ENABLE, CMD_DISABLE, CMD_CREATE, CMD_LOAD, CMD_START, CMD_DESTROY = range(6)
CMD_INFO, CMD_CONFIG, CMD_HOLDINGS, CMD_LOG = range(6, 10)
FORCE = 0x2

# A cell's replies
DENIED, APPROVED = 2, 3

TAINT_DIED, TAINT_WARNED = 1 << 7, 1 << 9


class Rig:
    """`rig.name(...)` calls that function of driver_guest.py. Descriptors go as their bytes."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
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

    def run_cell(self, cell: Cell, image: bytes) -> None:
        steps = [self.create(cell), self.load(cell.name, [(0, image)]), self.start(cell.name)]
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


def cell_on(*cpus: int, name: str = "", flags: int = PASSIVE_COMMREG, **fields) -> Cell:
    """A cell named after its first CPU, with 1 MiB that no other such cell has."""
    regions = (ram(CELL_RAM + cpus[0] * MIB), COMM)
    name = name or f"cell{cpus[0]}"
    return Cell(name=name, cpus=cpus, flags=flags | PRINTS, regions=regions, **fields)


@functools.cache
def assemble(source: str) -> bytes:
    triplet = find_arch("arm64").triplet
    with tempfile.TemporaryDirectory() as directory:
        for command in (["as", "-o", "code.o"], ["objcopy", "-O", "binary", "code.o", "code"]):
            command[0] = f"{triplet}-{command[0]}"
            subprocess.run(command, input=source + "\n", text=True, cwd=directory, check=True)
        return Path(directory, "code").read_bytes()


def _putc(register: str) -> str:
    return f"mov x0, #8; mov x1, {register}; hvc #0x4a48"


IDLE = "9: wfi; b 9b"


def idler() -> bytes:
    return assemble(IDLE)


def printer(text: str) -> bytes:
    code = assemble(f"""
        adr x19, 2f
    1:  ldrb w20, [x19], #1
        cbz w20, 9f
        {_putc("x20")}
        b 1b
        {IDLE}
    2:""")
    return code + text.encode() + b"\0"


def state_writer(state: int) -> bytes:
    return assemble(f"mov x19, #0x80000000; mov w20, #{state}; str w20, [x19, #8]; {IDLE}")


def answerer(reply: int, gate: int = 0) -> bytes:
    """Prints "?" for each message, then replies; with a gate, once that word is not 0."""
    wait = f"mov x21, #{gate}; 2: yield; ldr w20, [x21]; cbz w20, 2b" if gate else ""
    return assemble(f"""
        mov x19, #0x80000000
    1:  yield
        ldr w20, [x19, #12]
        cbz w20, 1b
        {_putc("#'?'")}
        {wait}
        str wzr, [x19, #12]
        dmb sy
        mov w20, #{reply}
        str w20, [x19, #16]
        b 1b""")
