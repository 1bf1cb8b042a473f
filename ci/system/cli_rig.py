# SPDX-License-Identifier: GPL-2.0-only
"""What the command's tests share: a user's shell in the guest, and an inmate that does as told."""

import functools
import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ci.descriptors import Cell
from ci.harness import CELLS, Machine, Result

SYSFS = "/sys/devices/jailhouse"
DIRECTORY = "/tmp/cli"
ENABLE = f"enable {CELLS}/qemu-arm64.cell"

# Prints the string at TEXT, and then acts on the first letter at ORDER.
ORDER, TEXT = 0x800, 0x1000
FAULT_PC, FAULT_ADDRESS = 0x100, 0x7A000000
PARROT = f"""
    .global _start
_start:
    mov  x19, {TEXT}
1:  ldrb w1, [x19], 1
    cbz  w1, 2f
    mov  x0, 8                  // putc
    hvc  0x4a48
    b    1b
2:  mov  x19, {ORDER}
    ldrb w2, [x19]
    mov  x19, 0x80000000        // the comm region
    mov  x20, {FAULT_ADDRESS}
    cmp  w2, 'f'
    b.eq fault
    cmp  w2, 'v'
    b.eq veto
    cmp  w2, 'l'
    b.ne sleep
    mov  w0, 1                  // running and locked
    str  w0, [x19, 8]
sleep:
    wfi
    b    sleep
veto:
    ldr  w0, [x19, 12]
    cbz  w0, veto
    str  wzr, [x19, 12]
    mov  w0, 2                  // denied
    str  w0, [x19, 16]
    b    veto
    .org {FAULT_PC}
fault:
    str  w0, [x20]
"""


@functools.cache
def parrot() -> bytes:
    """The flat image."""
    with tempfile.TemporaryDirectory() as directory:
        tool = functools.partial(subprocess.run, cwd=directory, check=True)
        tool(["aarch64-linux-gnu-as", "-o", "parrot.o"], input=PARROT.encode())
        tool(["aarch64-linux-gnu-objcopy", "-O", "binary", "parrot.o", "parrot.bin"])
        return Path(directory, "parrot.bin").read_bytes()


def wait_until(condition: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.1)


class Shell:
    """Runs `jailhouse WORDS` in a directory that holds parrot.bin and what `put` adds."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.put("parrot.bin", parrot())

    def put(self, name: str, data) -> None:
        self.machine.put(f"{DIRECTORY}/{name}", bytes(data))

    def sh(self, script: str) -> Result:
        return self.machine.run(f"cd {DIRECTORY} && {script}")

    def output(self, words: str) -> str:
        result = self.sh(f"jailhouse {words}")
        assert (result.status, result.stderr) == (0, "")
        return result.stdout

    def do(self, words: str) -> None:
        assert self.output(words) == ""

    def json(self, words: str):
        return json.loads(self.output(f"{words} --json"))

    def error(self, words: str) -> str:
        """The one line of a failure, which has a fix."""
        result = self.sh(f"jailhouse {words}")
        assert (result.status, result.stdout, result.stderr.count("\n")) == (1, "", 1), result
        assert result.stderr.startswith("jailhouse: ")
        assert "; " in result.stderr
        assert "internal error" not in result.stderr
        return result.stderr.removeprefix("jailhouse: ").rstrip("\n")

    def sysfs(self, path: str) -> str:
        return self.sh(f"cat {SYSFS}/{path}").check().stdout.rstrip("\n")

    def create(self, cell: Cell) -> None:
        self.put("new.cell", cell)
        self.do("cell create new.cell")

    def run_parrot(self, cell: str, text: bytes = b"", order: str = "") -> None:
        self.put("text", text + b"\0")
        self.do(f"cell load {cell} parrot.bin -s '{order}' -a {ORDER} text -a {TEXT}")
        self.do(f"cell start {cell}")

    def wait_for_state(self, cell_id: int, state: str) -> None:
        wait_until(lambda: self.sysfs(f"cells/{cell_id}/state") == state)

    @contextmanager
    def restoring(self) -> Iterator["Shell"]:
        """Leave the machine with the hypervisor disabled, or else closed."""
        try:
            yield self
            if self.sysfs("enabled") == "1":
                self.do("disable --force")
        except BaseException:
            self.machine.close()
            raise
