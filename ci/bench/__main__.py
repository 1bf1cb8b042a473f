# SPDX-License-Identifier: GPL-2.0-only
"""make bench."""

import argparse
import json
import os
from pathlib import Path

from ci.harness import BUILD, SOURCE, HarnessError, progress, run_main
from ci.harness.arch import DEFAULT_ARCH, find_arch

from . import results
from .measure import MAX_SAMPLES, measure

MANUAL = SOURCE / "Documentation/performance.md"
BEGIN, END = "<!-- begin: written by ci.bench -->\n", "<!-- end: written by ci.bench -->\n"

CAVEAT = """\
Instructions, counted in an emulator over {samples:,} samples of each path. They say nothing of
caches, TLBs or what a trap costs on silicon. Jailhouse's figures are quoted, not measured here.
"""


def _update_manual(text: str) -> None:
    head, begin, rest = MANUAL.read_text().partition(BEGIN)
    _, end, foot = rest.partition(END)
    if not end:
        raise HarnessError(f"{MANUAL} lacks the comments that mark the tables' place")
    MANUAL.write_text(f"{head}{begin}\n{text}\n{end}{foot}")
    progress(f"updated {MANUAL}")


def main() -> int:
    arch = find_arch(os.environ.get("ARCH", DEFAULT_ARCH)).name
    parser = argparse.ArgumentParser(prog="python3 -m ci.bench", description="Count instructions.")
    parser.add_argument("--samples", type=int, default=MAX_SAMPLES, help="of each path")
    parser.add_argument("--json", type=Path, default=BUILD / arch / "bench.json", metavar="FILE")
    parser.add_argument("--update-manual", action="store_true", help=f"rewrite {MANUAL.name}")
    options = parser.parse_args()
    if not 1 <= options.samples <= MAX_SAMPLES:
        parser.error(f"--samples takes 1 to {MAX_SAMPLES}")

    found = results.evaluate(measure(arch, options.samples))
    text = f"{CAVEAT.format(samples=options.samples)}\n{results.tables(found)}"
    print(text, flush=True)

    document = {"arch": arch, "emulated": True, "unit": "instructions", **results.as_json(found)}
    options.json.parent.mkdir(parents=True, exist_ok=True)
    options.json.write_text(json.dumps(document, indent=2) + "\n")
    progress(f"wrote {options.json}")
    if options.update_manual:
        _update_manual(text)

    problems = results.problems(found)
    print("\n".join(problems) or "Every target is met, with the exit counters on.")
    return int(bool(problems))


run_main(main)
