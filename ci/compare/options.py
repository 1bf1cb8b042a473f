# SPDX-License-Identifier: GPL-2.0-only
"""The command line of each port's comparison."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from ci.harness import BUILD


def parse(
    module: str, what: str, arch: str, systems: Iterable[str], rows: Iterable[str]
) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog=f"python3 -m {module}",
        description=f"Measure Linux {what}. New readings replace their like in the JSON file, "
        "and the others stay.",
        epilog="A LIST has names or shell patterns, between commas.",
    )
    add = parser.add_argument
    add("--quick", action="store_true", help="fewer systems and rows, unless they are named")
    add("--systems", metavar="LIST", help=f"ours, {', '.join(systems)}")
    add("--rows", metavar="LIST", help=f"counted, wall, throughput, {', '.join(rows)}")
    add("--json", type=Path, default=BUILD / arch / "compare.json", metavar="FILE")
    action = parser.add_mutually_exclusive_group().add_argument
    action("--show", action="store_true", help="measure nothing; report what the file holds")
    action("--update-manual", action="store_true", help="likewise, and write it to the manual")
    return parser.parse_args()
