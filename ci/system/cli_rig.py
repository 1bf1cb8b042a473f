# SPDX-License-Identifier: GPL-2.0-only
"""What the command's tests share: a user's shell in the guest."""

import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from ci.descriptors import Cell
from ci.harness import CELLS, Machine, Result
from ci.ports import port_for

from .programs import ORDER, PROGRAMS, TEXT

SYSFS = "/sys/devices/jailhouse"
DIRECTORY = "/tmp/cli"
ENABLE = f"enable {CELLS}/qemu-arm64.cell"
NO_IOMMU = re.compile("jailhouse: warning: DMA is not confined, since PMP .*\n")
"""What "enable --auto" always says there."""


def wait_until(condition: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.1)


class Shell:
    """Runs `jailhouse WORDS` in a directory that holds parrot.bin and what `put` adds."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.put("parrot.bin", PROGRAMS[machine.arch].parrot())

    def put(self, name: str, data) -> None:
        self.machine.put(f"{DIRECTORY}/{name}", bytes(data))

    def sh(self, script: str) -> Result:
        return self.machine.run(f"cd {DIRECTORY} && {script}")

    def output(self, words: str) -> str:
        result = self.sh(f"jailhouse {words}")
        assert (result.status, NO_IOMMU.sub("", result.stderr)) == (0, ""), result
        return result.stdout

    def do(self, words: str) -> None:
        assert self.output(words) == ""

    def json(self, words: str):
        return json.loads(self.output(f"{words} --json"))

    def error(self, words: str, steps: str = "") -> str:
        """The one line of a failure, which has a fix. Only with `steps` do more follow."""
        result = self.sh(f"jailhouse {words}")
        if steps:
            line, _, rest = result.stderr.partition("\n\n")
            assert steps in rest, result
            result = replace(result, stderr=f"{line}\n")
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
        at = port_for(self.machine).origin
        self.do(f"cell load {cell} parrot.bin -s '{order}' -a {at + ORDER} text -a {at + TEXT}")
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
