# SPDX-License-Identifier: GPL-2.0-only
"""Long runs: of cell lives and enables, and of messages over ivshmem."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ci import descriptors, riscv_descriptors
from ci.descriptors import MIB, MODES, Region, System, ram
from ci.harness import HarnessError, Machine, MachineEnded
from ci.ports import RISCV, RISCV_PMP, port_for

HERE = Path(__file__).parent
HANG_SECONDS = 300
"""One enable and its lives take seconds."""

LONGEST_REPLY = 10**9
METRONOME = (
    "-netdev hubport,id=idle,hubid=0 "
    "-object filter-buffer,id=metronome,netdev=idle,queue=rx,interval=4000"
)
"""
A timer of QEMU's, every 4 ms. A round of its CPUs' turns lasts until the next timer. Linux sets
none while its CPUs spin in stop_machine(), and on RISC-V they do not give their turns up.
"""
CPU_SETS = ((1,), (2,), (0,), (1, 2), (0, 2))

Totals = dict[str, int]
OnRound = Callable[[Totals], None]


@dataclass(frozen=True)
class Wiring:
    systems: Mapping[str, System]
    """By board."""
    ticker_irq: int
    """A life has the next: a careless write for the one then hits the other."""
    ticker_fields: Mapping[str, Any]
    ticker_regions: Sequence[Region] = ()
    """With those, what it needs to raise that."""


WIRINGS = {
    "arm64": Wiring({"virt": descriptors.LINKED_SYSTEM}, 100, {}),
    "x86": Wiring(descriptors.PC_SYSTEMS, 4, {"ports": [(descriptors.COM1, 8)]}),
    "riscv": Wiring(
        {**riscv_descriptors.SYSTEMS, RISCV_PMP.board: RISCV_PMP.linked_system},
        10,
        {},
        [RISCV.regions[1]],
    ),
}


@dataclass(frozen=True)
class Plan:
    enables: int
    lives_per_enable: int
    seed: int
    counted: bool = False
    """Whether the clock counts instructions. Only then does a late tick say something about us."""

    @property
    def period_us(self) -> int:
        # A counted machine runs its CPUs in turns.
        return 20_000 if self.counted else 2_000

    @property
    def options(self) -> dict[str, Any]:
        """Of the machine."""
        return {"icount": True, "qemu": METRONOME} if self.counted else {}


def system_of(machine: Machine) -> System:
    systems = WIRINGS[machine.arch].systems
    if machine.board not in systems:
        raise HarnessError(f'no soak on "{machine.board}"; choose from: {", ".join(systems)}')
    return systems[machine.board]


def cpu_sets(machine: Machine) -> list[tuple[int, ...]]:
    return [cpus for cpus in CPU_SETS if cpus[0] >= port_for(machine).lowest_cpu]


def modes_of(machine: Machine) -> list[int]:
    """Flags for each mode of interrupts. With a PLIC, all are virtual."""
    return [0 if port_for(machine) in (RISCV, RISCV_PMP) else flags for flags in MODES.values()]


def descriptors_by_name(machine: Machine) -> dict[str, bytes]:
    port, wiring, system = port_for(machine), WIRINGS[machine.arch], system_of(machine)
    ticker = port.cell(
        name="ticker",
        flags=descriptors.VIRTUAL_CONSOLE_ACTIVE,
        regions=[ram(port.at(0x70100000)), port.comm, *wiring.ticker_regions],
        irqs=[wiring.ticker_irq],
        reply_timeout=LONGEST_REPLY,
        **wiring.ticker_fields,
    )
    files = {"ticker": bytes(ticker)}
    for mode, flags in enumerate(modes_of(machine)):
        root = replace(system.root, flags=system.root.flags | flags)
        files[f"system{mode}"] = bytes(replace(system, root=root, console=descriptors.NO_CONSOLE))
    # Root's blocks are split, and joined again, beside the ticker's and elsewhere.
    for n, cpus in enumerate(cpu_sets(machine)):
        regions = [ram(port.at((0x70000000, 0x801FF000)[n % 2]), MIB), port.comm]
        life = port.cell(name="life", cpus=cpus, regions=regions, irqs=[wiring.ticker_irq + 1])
        for mode, flags in enumerate(modes_of(machine)):
            files[f"life{n}-{mode}"] = bytes(replace(life, flags=life.flags | flags))
    greedy = port.cell(name="greedy", cpus=[1], regions=[ram(port.at(0x70180000))])
    return files | {"greedy": bytes(greedy)}


def follow(machine: Machine, command: str, rounds: int, on_round: OnRound) -> Totals:
    """Return the totals, or raise an error that says what went wrong first."""
    guest = machine.start(f"modprobe uio_ivshmem && cd /tmp && {command} && rmmod uio_ivshmem")
    totals: Totals = {}
    try:
        for _ in range(rounds):
            totals = json.loads(guest.stdout.wait_for(r"^\{.*\n", HANG_SECONDS).group())
            on_round(totals)
    except MachineEnded:
        if guest.status is None:
            raise
    result = guest.wait(HANG_SECONDS)
    if result.status:
        raise HarnessError(f"after {totals}: {result.stderr}{machine.kernel_log[-2000:]}")
    return totals


def soak(machine: Machine, plan: Plan, on_round: OnRound) -> Totals:
    """Cell lives, with root under load and a second cell counting timer ticks."""
    settings = asdict(plan) | {
        "period_us": plan.period_us,
        "ticker_irq": WIRINGS[machine.arch].ticker_irq,
        "cpu_sets": cpu_sets(machine),
        "modes": len(MODES),
    }
    for name, data in descriptors_by_name(machine).items():
        machine.put(f"/tmp/{name}.cell", data)
    machine.put("/tmp/settings.json", json.dumps(settings).encode())
    machine.put("/tmp/soak.py", (HERE / "guest.py").read_bytes())
    return follow(machine, "python3 soak.py", plan.enables, on_round)


def exchange(
    machine: Machine, messages: int, restarts: int, seed: int, on_round: OnRound
) -> Totals:
    """Messages between root and a cell, half of them each way."""
    machine.put("/tmp/system.cell", bytes(system_of(machine)))
    machine.put("/tmp/peer.cell", bytes(port_for(machine).peer_cell()))
    machine.put("/tmp/messages.py", (HERE / "messages_guest.py").read_bytes())
    command = f"python3 messages.py {messages // 2} {restarts} {seed}"
    return follow(machine, command, restarts + 1, on_round)
