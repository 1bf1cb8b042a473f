# SPDX-License-Identifier: GPL-2.0-only
"""make bench."""

import argparse
import json
import os
from dataclasses import asdict
from pathlib import Path

from ci.harness import BUILD, progress, run_main
from ci.harness.arch import DEFAULT_ARCH, find_arch

from . import manual, modes, paths, recovery, results
from .measure import MAX_SAMPLES, measure


def main() -> int:
    arch = find_arch(os.environ.get("ARCH", DEFAULT_ARCH)).name
    parser = argparse.ArgumentParser(prog="python3 -m ci.bench", description="Count instructions.")
    parser.add_argument("--samples", type=int, default=MAX_SAMPLES, help="of each path")
    parser.add_argument("--json", type=Path, default=BUILD / arch / "bench.json", metavar="FILE")
    parser.add_argument("--update-manual", action="store_true", help="rewrite its tables")
    options = parser.parse_args()
    if not 1 <= options.samples <= MAX_SAMPLES:
        parser.error(f"--samples takes 1 to {MAX_SAMPLES}")

    measured = measure(arch, options.samples)
    found = results.evaluate(measured)
    text = manual.text(arch, measured)
    print(text, flush=True)

    document = {"arch": arch, "emulated": True, "unit": "instructions", **results.as_json(found)}
    document["modes"] = {
        mode: {path.name: asdict(counts[path.name]) for path in paths.DIRECT}
        for mode, counts in measured.modes.items()
    }
    document["added_to_each_of_repeated_hypercalls"] = modes.repeat_costs(measured)
    document["recovery"] = asdict(measured.recovered)
    options.json.parent.mkdir(parents=True, exist_ok=True)
    options.json.write_text(json.dumps(document, indent=2) + "\n")
    progress(f"wrote {options.json}")
    if options.update_manual:
        manual.update(text)

    problems = [*results.problems(found), *modes.problems(measured)]
    problems += recovery.problems(measured.recovered)
    problems += manual.regressions(arch, measured)
    print("\n".join(problems) or "Every target is met, with the exit counters on.")
    return int(bool(problems))


run_main(main)
