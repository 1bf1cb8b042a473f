# SPDX-License-Identifier: GPL-2.0-only
"""`enable --learn` with a config that gives root no device and no interrupt at all."""

import json
import re
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from ci.descriptors import IO, PAGE, ROOT, System, device
from ci.harness import Machine

from .driver_rig import rig_on
from .puppet import SPARE, Stage

INCLUDE = Path(__file__).resolve().parents[2] / "hypervisor/include"
BARE = replace(ROOT, regions=[region for region in ROOT.regions if not region.flags & IO], irqs=())

FLASH, FLASH_SIZE = 0x04000000, 0x04000000
BOOT_FLASH = 0x00300000
CONSOLE, VIRTIO = 0x09040000, 0x0A003000
COMMANDS_IRQ = 79
HOLE = 0x0B000000


class Learning(Stage):
    def enable(self) -> None:
        self.root.write_file("/tmp/bare.cell", bytes(System(root=BARE)).hex())
        assert "jailhouse config learned" in self.output("enable --learn /tmp/bare.cell")

    def __exit__(self, *arguments: object) -> None:
        # Stage expects a silent disable.
        self.root.jailhouse("disable", "--force")
        super().enable()
        super().__exit__(*arguments)

    def regions(self) -> dict[int, dict]:
        found = json.loads(self.output("config learned --json"))["regions"]
        return {region["phys_start"]: region for region in found}


@pytest.fixture
def stage(boot):
    with Learning(boot()) as stage:
        yield stage


def use_the_console(machine: Machine) -> None:
    machine.run("echo '<2>a line for the console' >/dev/kmsg").check()


def compile_with(source: str, lines: str, directory: Path) -> bytes:
    """Do as the lines say."""
    source = source.replace("\n} __", "\n\tstruct jailhouse_irqchip irqchips[0];\n} __")
    source = source.replace(".num_mem", ".num_irqchips = ARRAY_SIZE(config.irqchips), .num_mem")
    source = source.replace("\n};", "\n\t.irqchips = {\n\t},\n};")
    _, *parts = re.split(r"/\* Add to root's (\w+), which grows by (\d+): \*/\n", lines)
    for name, count, entries in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        source = re.sub(rf"( {name}\[\d+)", rf"\1 + {count}", source)
        source = source.replace(f".{name} = {{\n", f".{name} = {{\n{entries}")
    (directory / "root.c").write_text(source)
    subprocess.run(["gcc", "-Werror", f"-I{INCLUDE}", "-c", "root.c"], cwd=directory, check=True)
    subprocess.run(["objcopy", "-Obinary", "-j.data", "root.o", "root"], cwd=directory, check=True)
    return (directory / "root").read_bytes()


def test_the_lines_make_a_config_that_works(stage, tmp_path):
    use_the_console(stage.machine)
    learned = json.loads(stage.output("config learned --json"))
    assert {CONSOLE, VIRTIO} <= {region["phys_start"] for region in learned["regions"]}
    assert COMMANDS_IRQ in {each["irq"] for each in learned["interrupts"]}
    assert f"learned {VIRTIO:#x}-{VIRTIO + PAGE - 1:#x}\n" in stage.output("console")
    assert stage.show("0")["num_faults"] == 0

    lines = stage.output("config learned")
    assert stage.output("disable") == lines
    config = compile_with(stage.output("config show /tmp/bare.cell"), lines, tmp_path)
    stage.root.write_file("/tmp/full.cell", config.hex())
    stage.output("enable --learn /tmp/full.cell")
    use_the_console(stage.machine)
    assert stage.output("config learned") == ""
    stage.do("disable")
    stage.output("enable /tmp/full.cell")
    use_the_console(stage.machine)
    assert stage.show("0")["num_faults"] == 0
    assert "is not learning" in stage.refusal("config learned")


def test_memcpy_from_a_device(stage):
    """It loads pairs of SIMD registers. No driver has claimed the flash, so the tree names it."""
    assert rig_on(stage.machine).peek(FLASH + PAGE, 2 * PAGE) == bytes(2 * PAGE)
    region = stage.regions()[FLASH]
    assert (region["size"], region["devices"]) == (FLASH_SIZE, ["/flash@0"])
    assert stage.show("0")["num_faults"] == 0


def test_what_stays_out_of_reach(stage):
    assert stage.root.touch(0, FLASH, "read") == 0
    cell = stage.start("flash", [3], [replace(device(FLASH, 2 * PAGE), virt_start=SPARE)])
    assert cell[3].call("load32", SPARE) == 0
    for address in HOLE, cell.ram, FLASH, FLASH + PAGE:
        assert stage.root.touch(0, address, "read") == -signal.SIGBUS, hex(address)
    assert cell[3].fault("load32", BOOT_FLASH)["cause"] == "unmapped"
    assert stage.regions().keys() <= {FLASH, CONSOLE, VIRTIO}
    stage.do("cell destroy flash")
    assert stage.root.touch(0, FLASH, "read") == 0
