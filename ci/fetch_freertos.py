# SPDX-License-Identifier: GPL-2.0-only
"""Prints where the pinned FreeRTOS kernel is, and fetches it first if need be. For make."""

from ci.harness import run_main
from ci.harness.freertos import fetch_freertos


def main() -> int:
    print(fetch_freertos())
    return 0


run_main(main)
