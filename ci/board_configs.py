# SPDX-License-Identifier: GPL-2.0-only
"""The boards' configs in configs/arm64/. `python3 -m ci.board_configs` generates them anew."""

import sys
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

from ci.harness import SOURCE, host, run_main, toolbox
from ci.harness.arch import DEFAULT_KERNEL, find_arch
from ci.harness.kernel import fetch_kernel

CELLS = ("inmate-demo", "linux-demo")
WIDTH = 97


@dataclass(frozen=True)
class Shipped:
    name: str
    tree: str
    emulated_as: str = ""
    """The board of ci/vm on which the tests run it."""
    options: str = ""
    uart: str = ""
    """For the inmate. Without one it has the emulated PL011, which needs no clock or pins."""
    note: str = ""

    @property
    def files(self) -> list[str]:
        return [self.name, *(f"{self.name}-{cell}" for cell in CELLS)]

    @property
    def arguments(self) -> list[str]:
        """In lines."""
        device = self.uart and f"--device {self.uart}"
        return [
            f"{self.name}.c --dtb {self.tree}",
            *filter(None, [self.options]),
            f"--cell {CELLS[0]} --cpus 3 {device}".strip(),
            f"--cell {CELLS[1]} --linux --cpus 1-2 --memory 144M --link root,{CELLS[1]}",
        ]

    @property
    def status(self) -> str:
        if self.emulated_as:
            return f'Has run in QEMU, as "ci/vm --board {self.emulated_as}", and not on silicon.'
        return "Has not run anywhere; passes config check against Debian's tree."


CONSOLE = "The inmate's UART is Linux's console by default; move that to another first."
SHIPPED = (
    Shipped("imx8mp-evk", "freescale/imx8mp-evk.dtb", "imx8mp", uart="serial1", note=CONSOLE),
    Shipped(
        "zynqmp-zcu102",
        "xilinx/zynqmp-zcu102-rev1.0.dtb",
        "zcu102",
        options="--memory-map 0+2G",
        uart="serial0",
        note="Root has only the low 2 GiB of RAM, so boot with mem=, or generate this again "
        f"without --memory-map. {CONSOLE}",
    ),
    Shipped(
        "rpi4",
        "broadcom/bcm2711-rpi-4-b.dtb",
        "rpi4",
        options="--psci --memory-map 0+948M",
        uart="serial1",
        note="The Pi's stock firmware has no PSCI, so boot it through TF-A; in QEMU, the "
        "emulator's PSCI stood in. Root has only the RAM that every model has, so boot with mem=, "
        f"or generate this again on the board. {CONSOLE}",
    ),
    Shipped(
        "imx8qm-mek",
        "freescale/imx8qm-mek.dtb",
        options="--memory-map 0x80000000+2G,0x880000000+4G",
        note="The boot loader keeps parts of that RAM from Linux, so set RAM aside in the tree, "
        "not with mem=.",
    ),
    Shipped("k3-am625-sk", "ti/k3-am625-sk.dtb"),
)


def generate(board: Shipped) -> None:
    kernel = fetch_kernel(find_arch("arm64"), DEFAULT_KERNEL)
    text = textwrap.wrap(f"{board.status} {board.note}", WIDTH)
    text += ["", f"Generated from the tree of Debian's Linux {DEFAULT_KERNEL} by:", ""]
    text += ("  jailhouse config create " + " \\\n      ".join(board.arguments)).split("\n")
    mark = "".join(f"{line.rstrip()}\n" for line in ("/*", *(f" * {t}" for t in text), " */"))
    with tempfile.TemporaryDirectory() as temporary:
        directory, vendor = Path(temporary), board.tree.partition("/")[0]
        (directory / vendor).symlink_to(kernel.trees / vendor)
        arguments = " ".join(board.arguments).split()
        command = [sys.executable, str(SOURCE / "tools/jailhouse"), "config", "create", *arguments]
        host.run(command, directory)
        for name in board.files:
            licence, _, rest = (directory / f"{name}.c").read_text().partition("\n")
            file = SOURCE / f"configs/arm64/{name}.c"
            file.write_text(f"{licence}\n{mark}\n{rest}")
            host.run([toolbox.linters() / "clang-format", "-i", file])


def main() -> int:
    for board in SHIPPED:
        generate(board)
    return 0


if __name__ == "__main__":
    run_main(main)
