# SPDX-License-Identifier: GPL-2.0-only
"""Running programs on this machine, and installing the few that come from its own packages."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from .arch import Arch
from .cache import cache_root, locked
from .report import HarnessError, progress, tail

Command = Sequence[str | Path]

# An outer make exports its command-line variables, which are not meant for the builds here.
MAKE_VARIABLES = (
    *("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES"),
    *("ARCH", "CROSS_COMPILE", "CC", "EXTRA_CFLAGS", "KDIR", "O", "V"),
)


def clean_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in MAKE_VARIABLES}


def attempt(command: Command, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    """Run a command to its end, collecting its output."""
    try:
        return subprocess.run(
            command,
            cwd=cwd,
            env=clean_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
    except FileNotFoundError:
        raise HarnessError(f"{command[0]} is missing; the harness needs Debian or Ubuntu") from None


def run(command: Command, cwd: Path | None = None) -> str:
    """Return the output of a command that has to succeed."""
    result = attempt(command, cwd)
    if result.returncode:
        words = shlex.join(map(str, command))
        raise HarnessError(f"{words} failed:\n{tail(result.stderr or result.stdout, 80)}")
    return result.stdout


def install(packages: Sequence[str]) -> None:
    """Install packages of this machine's own distribution."""
    if not packages:
        return
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if not shutil.which("apt-get") or (sudo and not shutil.which("sudo")):
        raise HarnessError(f"cannot run apt-get as root; install: {' '.join(packages)}")
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-q"]
    command = [*apt, "-o", "DPkg::Lock::Timeout=600", "-y", "--no-install-recommends", "install"]
    with locked(cache_root() / "host-packages"):
        progress(f"installing {' '.join(packages)}")
        if attempt([*command, *packages]).returncode:
            # The lists may be old or absent. An unrelated source that fails does not matter.
            attempt([*apt, "update"])
            run([*command, *packages])


def require(packages: Mapping[str, str]) -> None:
    """Given {program or absolute path: package}, install the packages whose file is missing."""
    with locked(cache_root() / "host-packages"):
        # A file comes before the end of its package's installation, which another run may be in.
        missing = [
            package
            for file, package in packages.items()
            if not (os.path.exists(file) if os.path.isabs(file) else shutil.which(file))
        ]
    install(missing)


def require_toolchain(arch: Arch) -> None:
    native = arch.triplet.startswith(f"{os.uname().machine}-")
    compiler = "gcc" if native else f"gcc-{arch.triplet.replace('_', '-')}"
    # dtc also brings libfdt, for the command.
    require({"make": "make", "dtc": "device-tree-compiler", f"{arch.triplet}-gcc": compiler})
    if native:
        require({"/usr/include/stdio.h": "libc6-dev"})
    else:
        require({f"/usr/{arch.triplet}/include/stdio.h": f"libc6-dev-{arch.debian}-cross"})
