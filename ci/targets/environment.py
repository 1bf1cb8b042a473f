# SPDX-License-Identifier: GPL-2.0-only
"""The pinned tools that lint and test the project, and ci/run, which runs one of them."""

import argparse
import importlib.util
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from ci.harness import BUILD, SOURCE, HarnessError, host, progress, toolbox
from ci.harness.arch import DEFAULT_ARCH, Arch, find_arch
from ci.harness.cache import cached
from ci.harness.kernel import fetch_kernel

REQUIREMENTS = SOURCE / "ci/requirements.txt"
SIZE_TOOLS = {"cloc": "cloc"}
HOST_COMPILER = {"gcc": "gcc", "/usr/include/stdio.h": "libc6-dev"}


def _python_tools() -> Path:
    def fill(entry: Path) -> None:
        if not importlib.util.find_spec("ensurepip"):
            host.install(["python3-venv"])
        progress(f"installing the Python tools in {REQUIREMENTS.relative_to(SOURCE)}")
        host.run([sys.executable, "-m", "venv", entry])
        host.run([entry / "bin/python3", "-m", "pip", "install", "-q", "-r", REQUIREMENTS])

    recipe = (REQUIREMENTS.read_text(), sys.base_prefix, sys.version_info[:2])
    return cached("venv", recipe, fill) / "bin"


def prepared() -> dict[str, str]:
    """Return an environment with the linters and pytest on its PATH."""
    path = [str(_python_tools()), str(toolbox.linters()), os.environ.get("PATH", os.defpath)]
    return {
        **host.clean_environment(),
        "PATH": os.pathsep.join(path),
        "PYTHONPATH": os.pathsep.join([str(SOURCE), str(SOURCE / "tools")]),
        "MYPYPATH": str(SOURCE / "tools"),
        "MYPY_CACHE_DIR": str(BUILD / "mypy"),
        "RUFF_CACHE_DIR": str(BUILD / "ruff"),
        "HYPOTHESIS_STORAGE_DIRECTORY": str(BUILD / "hypothesis"),
    }


def require_compilers(arch: Arch) -> None:
    host.require_toolchain(arch)
    host.require({**HOST_COMPILER, **SIZE_TOOLS})


def execute(command: Sequence[str], arch: Arch, kernel: str | None = None) -> NoReturn:
    require_compilers(arch)
    variables = {**prepared(), "ARCH": arch.name}
    if kernel:
        variables["KDIR"] = str(fetch_kernel(arch, kernel).build_directory)
    try:
        os.execvpe(command[0], list(command), variables)
    except OSError as error:
        raise HarnessError(f"cannot run {command[0]}: {error.strerror}") from None


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="ci/run", description="Run a program with the project's tools installed and on PATH."
    )
    parser.add_argument("--arch", default=DEFAULT_ARCH, help="sets ARCH; default %(default)s")
    parser.add_argument("--kernel", help="sets KDIR to this Debian kernel's headers, such as 6.12")
    parser.add_argument("program")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    execute([options.program, *options.arguments], find_arch(options.arch), options.kernel)
