# SPDX-License-Identifier: GPL-2.0-only
"""`jailhouse config show`. The compiler is the witness for its C."""

import random
import shutil
import subprocess
from dataclasses import replace
from functools import partial
from xml.etree import ElementTree

import pytest

from ci import descriptors as d
from ci import riscv_descriptors as rv

from .check_samples import random_configs
from .compiler import SOURCE
from .conftest import Outcome
from .test_config_format import Config

NAMES = [b'"; x /* \\', b"a??/", b"\x1b[2J\xff\n1", b"ab\0cd", b"a | b" * 6, b"x" * 32]
RISCV_WITH_IOMMU = replace(rv.SYSTEMS["virt-aia"], iommus=[d.Iommu(d.RISCV_IOMMU, rv.IOMMU)])


@pytest.fixture
def show(on_files):
    return partial(on_files, "show")


def test_its_c_compiles_to_the_same_bytes(show, tmp_path):
    rng = random.Random(1)
    configs = [Config("x86").data, Config("arm").data, Config(None).data]
    configs += [d.Cell(name=name, cpu_set_size=3) for name in NAMES]
    configs += [d.Cell(cpus=[], cpu_set_size=0, regions=[d.Region(0, 0, 0, 0)], records=[])]
    configs += [d.Cell(records=[d.Record(0), d.emulated_uart(), d.Record(7, b"abc", flags=1)])]
    configs += [d.Cell(records=[d.colors(2**63, 64), d.budget(0x11, 1, 20), d.budget(0x99, 0, 0)])]
    configs += [d.pc_cell([4], ports=[(0, 0), (8, 1)], records=[d.msr_allow(1, 2), d.bandwidth(3)])]
    configs += [d.pc_cell(caches=[d.Cache(1, 2, flags=3)]), *d.PC_SYSTEMS.values()]
    configs += [*rv.SYSTEMS.values(), RISCV_WITH_IOMMU, rv.peer_cell()]
    configs += [config for _ in range(8) for config in random_configs(rng)]

    for name in ("configs", "tools/build", "hypervisor/include"):
        shutil.copytree(SOURCE / name, tmp_path / name, ignore=shutil.ignore_patterns("*.c", "dts"))
    for n, config in enumerate(configs):
        outcome = show(config=config)
        assert (outcome.status, outcome.stderr) == (0, "")
        assert outcome.stdout.replace("\t", "").replace("\n", "").isprintable()
        (tmp_path / f"configs/arm64/{n}.c").write_text(outcome.stdout)
    settings = ["ARCH=arm64", "CROSS_COMPILE=", f"O={tmp_path}"]
    subprocess.run(["make", "-s", "-C", tmp_path / "configs", *settings], check=True)
    for n, config in enumerate(configs):
        assert (tmp_path / f"configs/arm64/{n}.cell").read_bytes() == bytes(config), n


def test_it_uses_the_headers_names(show):
    text = show(config=d.peer_cell()).stdout
    for words in (
        ".flags = JAILHOUSE_CELL_PASSIVE_COMMREG | JAILHOUSE_CELL_RECORDS,",
        ".num_memory_regions = ARRAY_SIZE(config.mem_regions),",
        ".type = JAILHOUSE_PCI_TYPE_IVSHMEM,",
        "JAILHOUSE_UART(0x9000000, 145),",
    ):
        assert words in text


def test_it_uses_the_names_for_risc_v(show):
    text = show(config=RISCV_WITH_IOMMU).stdout
    for words in ("= JAILHOUSE_RISCV,", "= JAILHOUSE_IOMMU_RISCV,", ".imsic_base = 0x28000000,"):
        assert words in text


def test_the_map_for_risc_v(show):
    cell = replace(rv.peer_cell(irqchip=rv.APLIC), flags=d.DIRECT_IRQ)
    text = show(system=RISCV_WITH_IOMMU, cell=cell).stdout
    lines = {line.partition("  ")[0]: line for line in text.splitlines()}
    kept = text.find("hypervisor")
    for span in ("0x3010000-0x3010fff", "0xd000000-0xd007fff", "0x28000000-0x28007fff"):
        assert lines[span].find("#") == kept
    assert lines["Interrupt 80-81"].find("#") == text.find("ivshmem-demo")
    assert "direct" not in text


MOTOR = d.Cell(name="motor", irqs=[40, 41])
VISION = d.Cell(name="vision", cpus=[2], regions=[d.ram(size=2 * d.MIB)], irqs=[200])
MAP = """\
                                        qemu-arm64  motor  vision  hypervisor
CPU 0-1                                 ##########
CPU 2                                                      ######
CPU 3                                               #####
0x8000000-0x800ffff             64 KiB                             ##########
0x80a0000-0x811ffff            512 KiB                             ##########
0x9000000-0x9000fff              4 KiB  ##########  +++++
0x9001000-0x6fffffff       1687548 KiB  ##########
0x70000000-0x700fffff            1 MiB              !!!!!  !!!!!!
0x70100000-0x701fffff            1 MiB                     ######
0x70200000-0x7fbfffff          250 MiB  ##########
0x7fc00000-0x7fffffff            4 MiB                             ##########
0x80000000-0xbfffffff            1 GiB  ##########
0x4010000000-0x401fffffff      256 MiB  ##########
Interrupt 32-39,42-159                  ##########
Interrupt 40-41                                     #####
Interrupt 200                                              ######

# owns   + shares   ! conflict
"""


def test_the_map(show):
    assert show(system=d.System(), motor=MOTOR, vision=VISION) == Outcome(0, MAP)


def test_the_svg_has_the_same_bars_and_names_stay_text(show, tmp_path):
    odd = replace(MOTOR, name=b"<a>&\x1b\xff\xef\xbf\xbf")
    assert show("--svg", "out", system=d.System(), motor=odd, vision=VISION) == Outcome(0)
    svg = ElementTree.parse(tmp_path / "out")
    titles = [title.text for title in svg.iterfind(".//{*}title")]
    assert titles.count(r"<a>&\x1b\udcff\uffff: owns") == MAP.count(" ##### ") + MAP.count(
        " #####\n"
    )
    assert titles.count("vision: conflict") == 1
    assert "one of the inputs" in show("--svg", "system", system=d.System()).error


def test_a_map_needs_the_system(show):
    assert "name the system's first" in show("--map", cell=MOTOR).error
