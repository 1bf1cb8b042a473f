# SPDX-License-Identifier: GPL-2.0-only
"""One cell does all that it must not, while another and root check their memory."""

import json
from dataclasses import replace

from ci import descriptors as d
from ci import pci
from ci.descriptors import COMM, MIB, PAGE, Cell, Region, ram
from ci.harness import Machine

from . import HANG_SECONDS, HERE, TICKER_SPI, OnRound, Totals, descriptors_by_name, follow

TALLY, ROOTS_RAM = 0x72000000, 0x74000000
FAULTS_PER_ROUND = 500


def _vandal(machine: Machine) -> Cell:
    tally = Region(TALLY, 2 * MIB, PAGE, d.READ | d.WRITE | d.ROOTSHARED)
    regions = [ram(), tally, d.device(pci.bar(machine, pci.EDU), MIB), COMM]
    fields = pci.edu_fields(pci.EDU, TICKER_SPI + 4, d.recovery(on_fault=d.RESTART))
    return Cell(name="vandal", cpus=[2], regions=regions, **fields)


def vandalize(faults: int, seed: int, on_round: OnRound) -> Totals:
    """`faults` is for each kind."""
    rounds = -(-faults // FAULTS_PER_ROUND)
    with Machine(timeout=HANG_SECONDS * (rounds + 1), **pci.OPTIONS) as machine:
        machine.run("modprobe nvme").check()
        settings = {
            "rounds": rounds,
            "faults": -(-faults // rounds),
            "seed": seed,
            "ticker_spi": TICKER_SPI,
            "roots_ram": ROOTS_RAM,
            "disk": pci.block_device(machine, pci.ROOTS_DISK),
            "counted": False,
        }
        files = {
            "system.cell": bytes(replace(pci.SYSTEM, console=d.NO_CONSOLE)),
            "ticker.cell": descriptors_by_name()["ticker"],
            "vandal.cell": bytes(_vandal(machine)),
            "settings.json": json.dumps(settings).encode(),
            "guest.py": (HERE / "guest.py").read_bytes(),
            "faults.py": (HERE / "faults_guest.py").read_bytes().replace(b"from .", b"from "),
        }
        for name, data in files.items():
            machine.put(f"/tmp/{name}", data)
        return follow(machine, "python3 faults.py", rounds, on_round)
