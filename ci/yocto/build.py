# SPDX-License-Identifier: GPL-2.0-only
"""A build directory with the stand-ins, our layer and a sample product's."""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ci.harness import SOURCE, host
from ci.harness.arch import DEFAULT_ARCH, DEFAULT_KERNEL, find_arch
from ci.harness.kernel import Kernel, fetch_kernel

from . import sysroot

RELEASES = ("scarthgap", "wrynose")
LAYER = SOURCE / "tools/yocto/meta-cellblock"
CHOOSE = 'PREFERRED_PROVIDER_jailhouse = "cellblock"'
CELL_CONFIGS = {
    "arm64": "qemu-arm64-inmate-demo.c",
    "x86": "apic-demo.c",
    "riscv": "qemu-riscv-inmate-demo.c",
}


@dataclass(frozen=True)
class Recipe:
    variables: dict[str, Any]
    packages: dict[str, dict[str, list[str]]]
    """In the order in which they claim files, each with its FILES, RDEPENDS and so on."""


class BuildFailed(Exception):
    pass


def kernel(arch: str = DEFAULT_ARCH) -> Kernel:
    return fetch_kernel(find_arch(arch), DEFAULT_KERNEL)


class Build:
    def __init__(
        self, top: Path, release: str, local_conf: str = CHOOSE, arch: str = DEFAULT_ARCH
    ) -> None:
        triplet = find_arch(arch).triplet
        host.require_toolchain(find_arch(arch))
        host.require({"pkg-config": "pkg-config"})
        self.top = top
        self.recipes: dict[str, Recipe] = {}
        self.providers: dict[str, dict[str, str]] = {}

        product = shutil.copytree(Path(__file__).with_name("meta-product"), top / "meta-product")
        self.product_files = product / "recipes-product/motor/files"
        for name, original in (
            ("board.c", f"qemu-{arch}.c"),
            ("motor-cell.c", CELL_CONFIGS[arch]),
            *((file.name, file.name) for file in (SOURCE / "configs" / arch).glob("qemu-*.h")),
        ):
            shutil.copy(SOURCE / "configs" / arch / original, self.product_files / name)
        command = SOURCE / "tools/jailhouse"
        host.run([sys.executable, command, "inmate", "new", "motor"], self.product_files)

        layers = f"{Path(__file__).with_name('meta-standin')} {LAYER} {product}"
        (top / "conf").mkdir()
        (top / "conf/bblayers.conf").write_text(
            f'BBPATH = "{top}"\nRELEASE = "{release}"\nBBLAYERS = "{layers}"\n'
        )
        (top / "conf/local.conf").write_text(
            f'TARGET_ARCH = "{triplet.partition("-")[0]}"\n'
            f'KERNEL_VERSION = "{kernel(arch).release}"\n'
            f'PREFERRED_PROVIDER_virtual/kernel = "linux-yocto"\n{local_conf}\n'
        )
        sysroot.link_host_tools(top / "hosttools", triplet)
        # Within TMPDIR, where a path that leaks into a package is noticed.
        shared = top / "tmp/work-shared"
        shared.mkdir(parents=True)
        (shared / "kernel-build-artifacts").symlink_to(kernel(arch).build_directory)

    def bitbake(self, *names: str) -> "Build":
        """Parse every recipe, and build those named unless they have been built."""
        result = subprocess.run(
            [sys.executable, "-m", "ci.yocto.bitbake", *names],
            cwd=self.top,
            env={
                "PYTHONPATH": str(SOURCE),
                "PATH": host.clean_environment()["PATH"],
                "LC_ALL": "C.UTF-8",
            },
            capture_output=True,
            text=True,
        )
        # BitBake's warnings count too.
        if result.returncode or result.stderr:
            raise BuildFailed(result.stdout + result.stderr)
        report = json.loads((self.top / "recipes.json").read_text())
        self.recipes = {name: Recipe(**recipe) for name, recipe in report["recipes"].items()}
        self.providers = report["providers"]
        return self

    def forget(self, name: str) -> None:
        """Have that recipe built again."""
        (self.top / f"tmp/stamps/{name}.done").unlink(missing_ok=True)
