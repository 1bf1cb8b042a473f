# SPDX-License-Identifier: GPL-2.0-only
"""The life cycle with no config file, on the Xilinx ZCU102, which has a GICv2."""

from ._board import life_cycle


def main(arch: str) -> None:
    life_cycle(arch, "zcu102")
