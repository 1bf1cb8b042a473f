# SPDX-License-Identifier: GPL-2.0-only
"""Cells that run inmates/tests/*/puppet, whose CPUs call what a test tells them to.

with Stage(machine) as stage:
    cell = stage.start("motor", cpus=[2, 3])
    assert cell[2].call("smc", PSCI_VERSION) == 0x10001
    assert cell[3].fault("load32", 0x40000000)["cause"] == "unmapped"
"""

import functools
import json
import re
import struct
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from ci.descriptors import COMM_REGION, MIB, PAGE, READ, ROOTSHARED, WRITE, Cell, Region, ram
from ci.harness import INMATES, Machine
from ci.linux_cell import system_config
from ci.ports import port_for

IMAGE = f"{INMATES}/tests/puppet.bin"
SYSFS = "/sys/devices/jailhouse"
PATIENCE = 120

SHARED_BASE, SHARED_SIZE = 0x200000, 0x4000
MAILBOX_SIZE, REPORT_OFFSET = 64, 0x1000
ORDER_POSTED = 1

SPARE = 0x74000000
"""RAM that no puppet uses by itself, which each has mapped. For any port, see Stage.spare."""
WINDOW = 0x90000000
ALL_ONES = (1 << 64) - 1


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"still not so after {PATIENCE} s"
        time.sleep(0.02)


class Root:
    """Each function of puppet_guest.py is a method."""

    def __init__(self, machine: Machine) -> None:
        machine.put("/tmp/puppet_guest.py", Path(__file__).with_name("puppet_guest.py"))
        self._process = machine.start("python3 /tmp/puppet_guest.py")
        listed = re.findall(rb"(.{8})action (\w+)\0", machine.get(IMAGE), re.DOTALL)
        self.actions = {name.decode(): int.from_bytes(at, "little") for at, name in listed}

    def __getattr__(self, name: str):
        return functools.partial(self._call, name)

    def _call(self, *request):
        self._process.stdout.clear()
        self._process.write(json.dumps(request).encode() + b"\n")
        reply = json.loads(self._process.stdout.wait_for(r"^.*\n", 2 * PATIENCE)[0])
        assert "error" not in reply, f"{request}: {reply['error']}"
        return reply["result"]


root_of = functools.cache(Root)


class Stage:
    """The hypervisor, enabled for a `with` block. A machine that cannot be restored is closed."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.root = root_of(machine)
        self.port = port_for(machine)
        self.spare = self.port.at(SPARE)
        self.window = self.port.seen(self.spare, WINDOW)
        """Where a puppet sees that, if it is remapped."""
        self._configs: dict[str, Cell] = {}

    def __enter__(self) -> "Stage":
        self.machine.uart.clear()
        try:
            self.enable()
        except BaseException:
            self.machine.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            assert "Hypervisor panic" not in self.machine.uart.text, self.machine.uart.text
            self.do("disable --force")
        except BaseException:
            self.machine.close()
            raise

    def enable(self) -> None:
        self.do(f"enable {system_config(self.machine)}")

    def enable_instead(self, system) -> None:
        self.do("disable")
        self.root.write_file("/tmp/system.cell", bytes(system).hex())
        self.do("enable /tmp/system.cell")

    def output(self, command: str) -> str:
        status, output = self.root.jailhouse(*command.split())
        assert status == 0, f"jailhouse {command}: {output}"
        return output

    def do(self, command: str) -> None:
        said = self.output(command)
        assert said == "", said

    def refusal(self, command: str) -> str:
        status, output = self.root.jailhouse(*command.split())
        assert status == 1, f"jailhouse {command} was not refused"
        return output

    def show(self, name: str) -> dict:
        return json.loads(self.output(f"cell show {name} --json"))

    def ram_for(self, cpus: Sequence[int]) -> int:
        return self.port.cell_ram + min(cpus) * 16 * MIB

    def config_of(self, name: str) -> Cell:
        return self._configs.get(name) or self.port.cell()

    def shared_for(self, cpus: Sequence[int]) -> int:
        return self.ram_for(cpus) + (SHARED_BASE if self.port.is_fenced else 8 * MIB)

    def describe(self, name: str, cpus: Sequence[int], regions=(), **fields) -> str:
        """Write a puppet's config, and return its path."""
        flags = READ | WRITE | ROOTSHARED
        shared = Region(self.shared_for(cpus), SHARED_BASE, SHARED_SIZE, flags)
        regions = [ram(self.ram_for(cpus)), shared, self.port.comm, *regions]
        cell = self._configs[name] = self.port.cell(name=name, cpus=cpus, regions=regions, **fields)
        self.root.write_file(f"/tmp/{name}.cell", bytes(cell).hex())
        return f"/tmp/{name}.cell"

    def create(self, name: str, cpus: Sequence[int], regions=(), **fields) -> "Puppet":
        self.do(f"cell create {self.describe(name, cpus, regions, **fields)}")
        return Puppet(self, name, cpus)

    def start(self, name: str, cpus: Sequence[int], regions=(), alone=False, **fields) -> "Puppet":
        """Create and start a puppet. With `alone`, only its first CPU comes up."""
        puppet = self.create(name, cpus, regions, **fields)
        puppet.load(alone)
        puppet.start()
        return puppet


class Puppet:
    """Indexing it by a CPU's number gives that CPU."""

    def __init__(self, stage: Stage, name: str, cpus: Sequence[int]) -> None:
        self.stage, self.name, self.cpus = stage, name, sorted(cpus)
        self.ram = stage.ram_for(cpus)
        self.shared = stage.shared_for(cpus)
        regions = stage.config_of(name).regions
        self.origin = regions[0].virt_start
        """Where it sees its RAM."""
        self.comm = next(each.virt_start for each in regions if each.flags & COMM_REGION)
        self.last_word = MIB - 8 - PAGE * bool(self.origin)
        """In that RAM, and not the comm region's."""
        self.sysfs = f"{SYSFS}/cells/{self.show()['id']}"
        self._alone = False
        stage.root.poke(self.shared, [0] * MAILBOX_SIZE)

    def __getitem__(self, cpu: int) -> "Cpu":
        return Cpu(self, cpu)

    def load(self, alone: bool = False) -> None:
        self._alone = alone
        images = f"{IMAGE} -a {self.origin} -s alone={int(alone)} -a {self.origin + 0x1000}"
        self.stage.do(f"cell load {self.name} {images}")

    def start(self, options: str = "") -> None:
        self.stage.do(f"cell start {self.name} {options}")
        for cpu in self.cpus[: 1 if self._alone else None]:
            assert self[cpu].responds(), self.show()["last_fault"]

    def show(self) -> dict:
        return self.stage.show(self.name)

    def address_of(self, action: str) -> int:
        return self.origin + self.stage.root.actions[action]

    @property
    def state(self) -> str:
        return self.stage.root.read_file(f"{self.sysfs}/state")

    def examine(self, enter: Callable[[], object]) -> list[tuple[str, int, int]]:
        """Name, value found and value left, for each register of the CPU that `enter` starts."""
        root, report = self.stage.root, self.shared + REPORT_OFFSET
        root.poke(report, [0])
        enter()
        root.wait_for_change(report, 0)
        words = root.peek(report + 8, 4 * root.peek(report, 1)[0])
        lines = struct.iter_unpack("<16sQQ", struct.pack(f"<{len(words)}Q", *words))
        return [(name.rstrip(b"\0").decode(), found, left) for name, found, left in lines]

    def counters(self) -> dict[int, dict[str, int]]:
        """By CPU, and by name without "vmexits_"."""
        stats = json.loads(self.stage.output(f"cell stats {self.name} --json"))
        return {
            cpu["cpu"]: {name.removeprefix("vmexits_"): n for name, n in cpu["counters"].items()}
            for cpu in stats["cpus"]
        }


class Cpu:
    """An action is the name of one in the puppet's actions.S, or an address to jump to."""

    def __init__(self, cell: Puppet, number: int) -> None:
        self.cell, self.number, self._root = cell, number, cell.stage.root
        self._mailbox = cell.shared + number * MAILBOX_SIZE

    def _order(self, action: str | int, args: Sequence[int]) -> tuple:
        is_named = isinstance(action, str)
        address = self.cell.address_of(action) if is_named else action
        return self._mailbox, address, [arg & ALL_ONES for arg in (*args, 0, 0, 0, 0)[:4]]

    def attempt(self, action: str | int, *args: int) -> int | None:
        """Return its result as a signed number, or None if the CPU has failed."""
        failed = f"{self.cell.sysfs}/cpus_failed"
        result = self._root.perform(*self._order(action, args), failed, self.number)
        return result and result - (result >> 63 << 64)

    def call(self, action: str | int, *args: int) -> int:
        result = self.attempt(action, *args)
        assert result is not None, f"{action}: {self.cell.show()['last_fault']['text']}"
        return result

    def responds(self) -> bool:
        return self.attempt("echo", 42) == 42

    def fault(self, action: str | int, *args: int) -> dict:
        """The action must park this CPU. Returns the record."""
        result = self.attempt(action, *args)
        assert result is None, f"{action}({', '.join(map(hex, args))}) gave {result:#x}"
        record = self.cell.show()["last_fault"]
        assert record["cpu"] == self.number
        return record

    def crash(self) -> dict:
        """Park it by something other than an access."""
        return self.fault(self.cell.stage.port.crash)

    def post(self, action: str, *args: int) -> None:
        """Give an order, and wait only until it is taken."""
        self._root.post(*self._order(action, args))
        self._root.wait_for_change(self._mailbox, ORDER_POSTED)

    def begin(self, action: str, *args: int) -> None:
        """Get an endless action under way."""
        self.post(action, *args)
        self._root.wait_for_change(self._mailbox + 8, 0)

    def stands_still(self) -> bool:
        """Whether an endless action makes no turn for a moment."""
        turns = self._root.peek(self._mailbox + 8, 1)
        time.sleep(0.05)
        return self._root.peek(self._mailbox + 8, 1) == turns
