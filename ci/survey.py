# SPDX-License-Identifier: GPL-2.0-only
"""Runs `jailhouse config create` on the device trees in Debian's kernel package.

ci/run python3 -m ci.survey [--arch riscv] [--every N]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from ci.harness import SOURCE, HarnessError, progress, run_main
from ci.harness.arch import DEFAULT_ARCH, DEFAULT_KERNEL, find_arch
from ci.harness.kernel import fetch_kernel

CELLS = ("--cell", "rt", "--cell", "guest", "--linux", "--memory", "48M", "--link", "root,rt,guest")
ONE_CELL = ("--cell", "rt", "--link", "root,rt")
ANY_RAM = ("--memory-map", "0x800000000000+2G")  # where no tree has a device
NO_ROOM = "the board can spare"
TOO_SMALL = ("needs a CPU", NO_ROOM, "entries of PMP")
WORKS = "configs compile and pass the checker"
NO_MEMORY = "no memory node"
LACKS = ("no GIC", "no PSCI", NO_MEMORY)
REASONS = (*LACKS, 'through "hvc"', "several regions", "no free 2 MiB below 4 GiB", NO_ROOM)


class Verdict(NamedTuple):
    outcome: str
    """WORKS, one of REASONS, or a message that should not have come."""
    retried: str = ""
    """With the RAM that it lacks."""


def trees(arch: str = DEFAULT_ARCH) -> list[Path]:
    kernel = fetch_kernel(find_arch(arch), DEFAULT_KERNEL)
    return sorted(kernel.root.glob("usr/lib/linux-image-*/**/*.dtb"))


def _run(directory: str, *command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)


def _try(tree: Path, *options: str) -> str:
    jailhouse = (sys.executable, str(SOURCE / "tools/jailhouse"), "config")
    with tempfile.TemporaryDirectory() as directory:
        for cells in (CELLS, ONE_CELL, ()):
            result = _run(directory, *jailhouse, "create", "--dtb", tree, "a.c", *cells, *options)
            if not any(words in result.stderr for words in TOO_SMALL):
                break
        if result.returncode:
            return next((reason for reason in REASONS if reason in result.stderr), result.stderr)
        if result.stderr:
            return result.stderr

        names = sorted((file.stem for file in Path(directory).glob("*.c")), key=len)
        compiler = ("gcc", "-Wall", "-Wextra", "-Werror", f"-I{SOURCE}/hypervisor/include", "-c")
        for command in (
            (*compiler, *(f"{name}.c" for name in names)),
            *(("objcopy", "-Obinary", "-j.data", f"{name}.o", name) for name in names),
            *(("cmp", name, f"{name}.cell") for name in names),
            (*jailhouse, "check", *names, "--dtb", str(tree)),
        ):
            if (result := _run(directory, *command)).returncode:
                return result.stdout + result.stderr
        return WORKS if result.stdout == "0 errors, 0 warnings\n" else result.stdout


def judge(tree: Path) -> Verdict:
    outcome = _try(tree)
    return Verdict(outcome, _try(tree, *ANY_RAM) if outcome == NO_MEMORY else "")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m ci.survey", description=__doc__)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take each Nth tree")
    parser.add_argument("--arch", choices=("arm64", "riscv"), default=DEFAULT_ARCH)
    options = parser.parse_args()
    chosen = trees(options.arch)[:: max(options.every, 1)]
    progress(f"generating, compiling and checking configs for {len(chosen)} trees")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = list(pool.map(judge, chosen))

    for title, outcomes in (
        (f"Of {len(chosen)} trees in {chosen[0].parents[1].name}", [v.outcome for v in verdicts]),
        ("With --memory-map", [v.retried for v in verdicts if v.retried]),
    ):
        print(f"{title}:")
        for outcome, count in Counter(outcomes).most_common():
            print(f"{count:6}  {outcome.strip()}")
    if complete := [verdict.outcome for verdict in verdicts if verdict.outcome not in LACKS]:
        print(f"{complete.count(WORKS)} of the {len(complete)} that lack nothing succeed.")
    known = ("", WORKS, *REASONS)
    if odd := [tree.name for tree, v in zip(chosen, verdicts, strict=True) if set(v) - set(known)]:
        raise HarnessError(f"neither configs nor a known reason for: {' '.join(odd)}")
    return 0


if __name__ == "__main__":
    run_main(main)
