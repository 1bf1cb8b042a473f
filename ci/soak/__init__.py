# SPDX-License-Identifier: GPL-2.0-only
"""Long runs: of cell lives and enables, and of messages over ivshmem."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ci import descriptors
from ci.descriptors import COMM, LINKED_SYSTEM, MIB, MODES, Cell, ram
from ci.harness import HarnessError, Machine, MachineEnded

HERE = Path(__file__).parent
HANG_SECONDS = 300
"""One enable and its lives take seconds."""

TICKER_SPI, LIFE_SPI = 100, 101
"""In one register word, so that a careless write for the one hits the other."""
LONGEST_REPLY = 10**9
CPU_SETS = ((1,), (2,), (0,), (1, 2), (0, 2))

Totals = dict[str, int]
OnRound = Callable[[Totals], None]


@dataclass(frozen=True)
class Plan:
    enables: int
    lives_per_enable: int
    seed: int
    counted: bool = False
    """Whether the clock counts instructions. Only then does a late tick say something about us."""

    @property
    def period_us(self) -> int:
        # A counted machine runs its CPUs in turns, each as long as Linux's 4 ms tick.
        return 20_000 if self.counted else 2_000


def descriptors_by_name() -> dict[str, bytes]:
    ticker = Cell(
        name="ticker",
        flags=descriptors.VIRTUAL_CONSOLE_ACTIVE,
        regions=[ram(0x70100000), COMM],
        irqs=[TICKER_SPI],
        reply_timeout=LONGEST_REPLY,
    )
    files = {"ticker": bytes(ticker)}
    for mode, flags in enumerate(MODES.values()):
        root = replace(LINKED_SYSTEM.root, flags=LINKED_SYSTEM.root.flags | flags)
        system = replace(LINKED_SYSTEM, root=root, console=descriptors.NO_CONSOLE)
        files[f"system{mode}"] = bytes(system)
    # Root's blocks are split, and joined again, beside the ticker's and elsewhere.
    for n, cpus in enumerate(CPU_SETS):
        regions = [ram((0x70000000, 0x801FF000)[n % 2], MIB), COMM]
        life = Cell(name="life", cpus=cpus, regions=regions, irqs=[LIFE_SPI])
        for mode, flags in enumerate(MODES.values()):
            files[f"life{n}-{mode}"] = bytes(replace(life, flags=life.flags | flags))
    greedy = Cell(name="greedy", cpus=[1], regions=[ram(0x70180000)])
    return files | {"greedy": bytes(greedy)}


def follow(machine: Machine, command: str, rounds: int, on_round: OnRound) -> Totals:
    """Return the totals, or raise an error that says what went wrong first."""
    guest = machine.start(f"modprobe uio_ivshmem && cd /tmp && {command}")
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


def soak(plan: Plan, on_round: OnRound) -> Totals:
    """Cell lives, with root under load and a second cell counting timer ticks."""
    settings = asdict(plan) | {
        "period_us": plan.period_us,
        "ticker_spi": TICKER_SPI,
        "life_spi": LIFE_SPI,
        "cpu_sets": CPU_SETS,
        "modes": len(MODES),
    }
    with Machine(icount=plan.counted, timeout=HANG_SECONDS * (plan.enables + 1)) as machine:
        for name, data in descriptors_by_name().items():
            machine.put(f"/tmp/{name}.cell", data)
        machine.put("/tmp/settings.json", json.dumps(settings).encode())
        machine.put("/tmp/soak.py", (HERE / "guest.py").read_bytes())
        return follow(machine, "python3 soak.py", plan.enables, on_round)


def exchange(messages: int, restarts: int, seed: int, on_round: OnRound) -> Totals:
    """Messages between root and a cell, half of them each way."""
    with Machine(timeout=HANG_SECONDS * (restarts + 2)) as machine:
        machine.put("/tmp/messages.py", (HERE / "messages_guest.py").read_bytes())
        command = f"python3 messages.py {messages // 2} {restarts} {seed}"
        return follow(machine, command, restarts + 1, on_round)
