# SPDX-License-Identifier: GPL-2.0-only
"""Boots the product in an emulator, for ci/vm, the tests, the demos and the benchmarks."""

from .bare import run_bare
from .board import Board
from .cache import BUILD, SOURCE
from .machine import Exit, Machine
from .process import Process, Result
from .product import CELLS, INMATES, build
from .report import HarnessError, MachineEnded, Timeout, progress, run_main
from .transcript import Transcript

__all__ = [
    "BUILD",
    "CELLS",
    "INMATES",
    "SOURCE",
    "Board",
    "Exit",
    "HarnessError",
    "Machine",
    "MachineEnded",
    "Process",
    "Result",
    "Timeout",
    "Transcript",
    "build",
    "progress",
    "run_bare",
    "run_main",
]
