# SPDX-License-Identifier: GPL-2.0-only
"""Linux in a cell, for demos and tests: its shell, and an initrd that has Python."""

from collections.abc import Callable

from ci.harness import CELLS, Machine, Result, Transcript
from ci.harness.userland import SITE_PACKAGES
from ci.ports import port_for

PATIENCE = 300
"""Seconds for a boot or a command, on however busy a host."""

QUICKLY = "cryptomgr.notests initcall_blacklist=jent_mod_init nokaslr"
"""Kernel parameters. On arm64 the last spares page-table isolation, which is slow in QEMU."""

SYSTEM_CONFIGS = {
    "q35-amd": "qemu-x86-amd",
    "q35-xapic": "qemu-x86-xapic",
    "bochs": "bochs",
}
"""By the harness's board, where that is not the port's."""
DEMO_CELLS = {"arm64": "linux-demo", "x86": "linux-x86-demo", "riscv": "linux-demo"}

PYTHON_INITRD = "/tmp/initrd-python"
PYTHON_FILES = f"usr/bin/python3* usr/lib/python3.* {SITE_PACKAGES}/pyjailhouse usr/lib/*-linux-*"


def system_config(machine: Machine) -> str:
    """The path of the one that is shipped for its board."""
    return f"{CELLS}/{SYSTEM_CONFIGS.get(machine.board, port_for(machine).prefix)}.cell"


def demo_config(machine: Machine) -> str:
    """That of DEMO_CELLS."""
    if machine.arch == "x86":
        return f"{CELLS}/linux-x86-demo.cell"
    return port_for(machine).config("linux-demo")


def make_python_initrd(machine: Machine, program: str) -> None:
    """Write PYTHON_INITRD: the cell's usual one, root's Python, and the program as /program.py."""
    machine.put("/program.py", program)
    parents = f"ls -d usr/lib/python3 {SITE_PACKAGES}"
    archive = f"{{ {parents}; find program.py {PYTHON_FILES}; }} | cpio -o -H newc"
    command = f"cd / && {{ cat /boot/initrd-cell && {archive}; }} >{PYTHON_INITRD} && rm program.py"
    machine.run(command, PATIENCE).check()


class CellShell:
    """The shell of /boot/initrd-cell, at the other end of a UART."""

    def __init__(self, output: Transcript, write: Callable[[bytes], None]) -> None:
        self.output, self._write = output, write

    @classmethod
    def attach(cls, machine: Machine, cell: str) -> "CellShell":
        """Through the cell's emulated UART, until the cell is destroyed."""
        process = machine.start(f"jailhouse cell console {cell} --attach")
        return cls(process.stdout, process.write)

    def wait_for_boot(self) -> None:
        self.output.wait_for(r"built-in shell(?s:.*?)# ", PATIENCE)
        self.run("dmesg -n 1").check()  # or the kernel's lines would mix with a command's

    def type(self, line: str) -> None:
        self._write(f"{line}\n".encode())

    def interrupt(self) -> None:
        self._write(b"\x03")
        self.output.wait_for("# ", PATIENCE)

    def run(self, command: str) -> Result:
        """Its errors are part of `stdout`."""
        self.type(f"printf '\\074\\074'; {command}; printf '\\076\\076%d\\n' $?")
        match = self.output.wait_for(r"<<((?s:.*?))>>(\d+)\r?\n", PATIENCE)
        self.output.wait_for("# ", PATIENCE)
        return Result(int(match[2]), match[1].replace("\r", ""), "", command)
