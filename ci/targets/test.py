# SPDX-License-Identifier: GPL-2.0-only
"""make test."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from ci.harness import BUILD, SOURCE, HarnessError, host, progress, toolbox, userland
from ci.harness.arch import Arch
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


def _fetch(arch: Arch) -> None:
    """Fetch what the tests boot while progress can be seen, and no test's clock is running."""
    toolbox.emulator(arch)
    for version in arch.kernels:
        userland.kernel_files(arch, fetch_kernel(arch, version))


def _pytest(arch: Arch) -> Tally:
    # An emulator keeps a core or two busy. A file's tests stay together, to share their machines.
    workers = min(4, max(2, len(os.sched_getaffinity(0)) // 2))
    with tempfile.TemporaryDirectory() as directory:
        report = Path(directory, "report.xml")
        command = ["pytest", "-ra", f"-n{workers}", "--dist=loadfile", f"--junitxml={report}"]
        command += ["-m", "not long"]
        variables = {**environment.prepared(), "ARCH": arch.name}
        status = subprocess.call([*command, *PYTEST_DIRECTORIES], cwd=SOURCE, env=variables)
        return from_junit(report).given(status)


def run(arch: Arch) -> int:
    tallies = {}
    try:
        environment.require_compilers(arch)
        tallies["linters"] = lint.check()
        progress("host tests")
        tallies["host tests"] = _host_tests()
        _fetch(arch)
        progress("pytest")
        tallies["pytest"] = _pytest(arch)
    except HarnessError as error:
        progress(str(error))
        tallies["setting up"] = Tally(failed=1)

    for name, tally in tallies.items():
        print(f"{name}: {tally.passed} of {tally.passed + tally.failed} pass")
    total = sum(tallies.values(), Tally())
    print(total)
    return int(total.failed > 0)
