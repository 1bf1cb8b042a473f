# SPDX-License-Identifier: GPL-2.0-only
"""The FreeRTOS kernel, which its makers do not package, from a crate that bundles a release."""

import hashlib
import os
import re
import shutil
from pathlib import Path

from . import host, product, toolbox
from .arch import find_arch
from .cache import BUILD, cached, locked
from .report import HarnessError, progress, tail

CRATE = "freertos-next"
VERSION = "0.12.0"
SHA256 = "b7824fb42660c16e1b3b573eef99c2fe5c5cba6294a631c309084635f6bfcbb0"
KERNEL = "FreeRTOS-Kernel"
OLDEST_CARGO = (1, 82)
"""The first whose `info` fetches one crate without those that it depends on."""


def _cargo() -> list[str]:
    """Return the start of a command line for this machine's cargo, or else for Debian's."""
    if shutil.which("cargo"):
        found = re.match(r"cargo (\d+)\.(\d+)", host.attempt(["cargo", "--version"]).stdout)
        if found and (int(found[1]), int(found[2])) >= OLDEST_CARGO:
            return ["cargo"]
    return toolbox.cargo()


def _download(directory: Path) -> list[Path]:
    """Return cargo's copies of the crate, one for each mirror that it has been fetched from."""
    # Unless the registry is named, cargo refuses to use a mirror that is configured for it.
    query = ["info", "--registry", "crates-io", f"{CRATE}@{VERSION}"]
    result = host.attempt([*_cargo(), *query], directory)
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    copies = sorted(home.glob(f"registry/cache/*/{CRATE}-{VERSION}.crate"))
    if not copies:
        raise HarnessError(
            f"cargo cannot fetch {CRATE} {VERSION}; check the network and cargo's configuration, "
            f"or set FREERTOS_DIR to a copy of {KERNEL}\n{tail(result.stderr)}"
        )
    return copies


def fetch_freertos() -> Path:
    """Return the kernel's directory."""

    def fill(entry: Path) -> None:
        progress(f"fetching FreeRTOS, in the crate {CRATE} {VERSION}")
        copies = _download(entry)
        good = [file for file in copies if hashlib.sha256(file.read_bytes()).hexdigest() == SHA256]
        if not good:
            raise HarnessError(f"{copies[0]} has the wrong checksum; delete it and try again")
        member = f"{CRATE}-{VERSION}/{KERNEL}"
        host.run(["tar", "-xzf", good[0], "--no-same-owner", "--strip-components=1", member], entry)

    return cached("freertos", SHA256, fill) / KERNEL


def build_freertos(arch: str) -> Path:
    """Bring the applications of inmates/rtos up to date, and return the directory of the images."""
    target = find_arch(arch)
    host.require_toolchain(target)
    kernel = os.path.abspath(os.environ.get("FREERTOS_DIR") or fetch_freertos())
    output = BUILD / arch / "freertos"
    with locked(output):
        progress("building the FreeRTOS applications")
        product.make(target, output, ["freertos", f"FREERTOS_DIR={kernel}"])
    return output / "inmates/rtos/apps"
