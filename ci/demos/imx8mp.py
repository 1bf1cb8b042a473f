# SPDX-License-Identifier: GPL-2.0-only
"""The life cycle with no config file, on NXP's i.MX8MP EVK."""

from ._board import life_cycle


def main(arch: str) -> None:
    life_cycle(arch, "imx8mp")
