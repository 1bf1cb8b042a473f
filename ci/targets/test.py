# SPDX-License-Identifier: GPL-2.0-only
"""make test."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ci.harness import BUILD, SOURCE, HarnessError, host, product, progress, toolbox
from ci.harness.arch import ARCHES, DEFAULT_KERNEL, Arch
from ci.harness.kernel import fetch_kernel

from . import environment, lint
from .tally import Tally, from_junit, from_summary

PYTEST_DIRECTORIES = ("ci/system", "ci/tests", "tools/tests")


def _host_tests() -> Tally:
    command = ["make", f"-j{os.cpu_count()}", "-C", "hypervisor/tests", f"O={BUILD}/host", "run"]
    output = ""
    with subprocess.Popen(
        command, cwd=SOURCE, env=host.clean_environment(), stdout=subprocess.PIPE
    ) as make:
        assert make.stdout
        for line in make.stdout:
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()
            output += line.decode(errors="replace")
    return from_summary(output).given(make.returncode)


def _prepare(arches: Sequence[Arch]) -> None:
    """Fetch and build what the tests boot, while progress can be seen and no test's clock runs."""
    for arch in arches:
        toolbox.emulator(arch)
        is_first = arch is arches[0]  # the others' tests take only the default kernel
        if is_first and any(board.emulator == "Bochs" for board in arch.boards):
            toolbox.bochs()
        for version in arch.kernels if is_first else [DEFAULT_KERNEL]:
            product.driver(arch, fetch_kernel(arch, version))
        product.payload(arch)
        if any(board.has_monitor for board in arch.boards):
            product.monitor(arch)


def _pytest(arches: Sequence[Arch]) -> Tally:
    # An emulator keeps a core or two busy. A file's tests stay together, to share their machines.
    workers = min(4, max(2, len(os.sched_getaffinity(0)) // 2))
    unwanted = ["long", *(name for name, arch in ARCHES.items() if arch not in arches)]
    unwanted += [f"(once and {arch.name})" for arch in arches[1:]]
    unwanted += ["thorough"] * (len(arches) > 1)
    with tempfile.TemporaryDirectory() as directory:
        report = Path(directory, "report.xml")
        command = ["pytest", "-ra", f"-n{workers}", f"--junitxml={report}"]
        # In the order of collection, the many short tests come last and fill the gaps.
        command += ["--dist=loadfile", "--no-loadscope-reorder"]
        command += ["-m", f"not ({' or '.join(unwanted)})"]
        variables = {**environment.prepared(), "ARCH": arches[0].name}
        status = subprocess.call([*command, *PYTEST_DIRECTORIES], cwd=SOURCE, env=variables)
        return from_junit(report).given(status)


def run(arches: Sequence[Arch]) -> int:
    """The system tests of those ports, and all that belong to none."""
    tallies = {}
    try:
        for arch in arches:
            environment.require_compilers(arch)
        # Downloads and linters each leave a core idle.
        with ThreadPoolExecutor(1) as background:
            prepared = background.submit(_prepare, arches)
            tallies["linters"] = lint.check()
            progress("host tests")
            tallies["host tests"] = _host_tests()
            prepared.result()
        progress("pytest")
        tallies["pytest"] = _pytest(arches)
    except HarnessError as error:
        progress(str(error))
        tallies["setting up"] = Tally(failed=1)

    for name, tally in tallies.items():
        print(f"{name}: {tally.passed} of {tally.passed + tally.failed} pass")
    total = sum(tallies.values(), Tally())
    print(total)
    return int(total.failed > 0)
