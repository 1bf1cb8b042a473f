# SPDX-License-Identifier: GPL-2.0-only
"""A fault's function and line."""

import json
import os
import random
import shutil
import subprocess

import pytest
from elftools.elf.elffile import ELFFile

from ci import descriptors as d
from ci.harness import build
from ci.harness.arch import find_arch
from pyjailhouse import abi
from pyjailhouse.cli import symbols


@pytest.fixture(scope="module")
def demos():
    return build() / "inmates/demos/arm64"


def functions(path, step=4):
    with open(path, "rb") as file:
        return {
            symbol.name: range(symbol["st_value"], symbol["st_value"] + symbol["st_size"], step)
            for symbol in ELFFile(file).get_section_by_name(".symtab").iter_symbols()
            if symbol["st_info"]["type"] == "STT_FUNC" and symbol["st_value"] > 0x1000
        }


@pytest.mark.parametrize(
    ("arch", "name", "step"),
    [
        ("arm64", "gic-demo", 4),
        ("x86", "apic-demo", 1),
        ("x86", "32-bit-demo", 1),
        ("riscv", "latency", 2),
    ],
)
def test_it_agrees_with_addr2line(arch, name, step):
    elf = build(arch) / f"inmates/demos/{arch}/{name}.elf"
    addresses = [pc for code in functions(elf, step).values() for pc in code]
    depths = set()
    for pc in random.Random(1).sample(addresses, 60):
        command = [f"{find_arch(arch).triplet}-addr2line", "-fis", "-e", elf, hex(pc)]
        lines = subprocess.check_output(command, text=True).splitlines()
        frames = symbols.locate(str(elf), pc)
        assert [frame.function for frame in frames] == lines[::2], hex(pc)
        # This version of addr2line takes the unit's own file for that of its first rows.
        assert [frame.line for frame in frames] == [
            int(place.split()[0].partition(":")[2]) for place in lines[1::2]
        ]
        assert frames[-1].file == lines[-1].partition(":")[0]
        depths.add(len(frames))
    assert depths >= {1, 2, 3}


def test_a_risc_v_inmate_is_looked_for_at_the_reset_address(jailhouse, kernel):
    elf, base = str(build("riscv") / "inmates/demos/riscv/hello.elf"), 0xB0000000
    config = d.Cell(architecture=d.RISCV, regions=[d.ram(base, virt=base)], reset_address=base)
    cell = kernel.add(1, config)
    assert jailhouse("cell", "load", "1", elf).status == 0
    cell.fault = (abi.FAULT_OWN, 3, 0, 0, base + functions(elf)["inmate_main"][0], 0, 0)
    for options in ((), ("--elf", elf)):
        assert " in inmate_main (hello.c:" in jailhouse("cell", "show", "1", *options).stdout


def test_less_debug_information_gives_less(demos, tmp_path):
    pc = functions(demos / "hello.elf")["inmate_main"][0]
    assert symbols.locate(str(demos / "hello.elf"), pc)[0].file == "hello.c"
    assert symbols.locate(str(demos / "hello.elf"), 0x7000000) == []
    for option, expected in (("--strip-debug", ["inmate_main"]), ("--strip-all", [])):
        command = ["aarch64-linux-gnu-objcopy", option, demos / "hello.elf", tmp_path / "x"]
        subprocess.run(command, check=True)
        assert list(map(str, symbols.locate(str(tmp_path / "x"), pc))) == expected


def test_a_damaged_file_gives_what_can_be_found(demos, tmp_path):
    whole, rng = (demos / "hello.elf").read_bytes(), random.Random(2)
    pc = functions(demos / "hello.elf")["inmate_main"][0]
    names = set()
    for _ in range(30):
        data = bytearray(whole)
        for _ in range(100):
            data[rng.randrange(4, len(data))] = rng.randrange(256)
        (tmp_path / "x").write_bytes(data)
        names |= {frame.function for frame in symbols.locate(str(tmp_path / "x"), pc)}
    assert "inmate_main" in names


@pytest.mark.parametrize("image", ["hello.elf", "hello.bin"])
def test_the_program_is_known_while_it_is_the_one_that_faulted(
    jailhouse, kernel, demos, tmp_path, image
):
    def frames(*options):
        shown = json.loads(jailhouse("cell", "show", "1", "--json", *options).stdout)
        return [(frame["function"], frame["file"]) for frame in shown["last_fault"]["frames"]]

    for name in ("hello.elf", "hello.bin"):
        shutil.copy(demos / name, tmp_path)
    cell = kernel.add(1, d.Cell())
    assert jailhouse("cell", "load", "1", image).status == 0
    cell.fault = (abi.FAULT_OWN, 3, 0, 0, functions("hello.elf")["inmate_main"][0], 0, 0)
    assert frames() == [("inmate_main", "hello.c")]
    assert " in inmate_main (hello.c:" in jailhouse("cell", "show", "1").stdout

    cell.instance += 1
    assert frames() == []
    cell.instance -= 1
    shutil.copy(demos / "gic-demo.elf", "hello.elf")
    assert frames() == []
    assert frames("--elf", str(demos / "hello.elf")) == [("inmate_main", "hello.c")]
    assert "no ELF file" in jailhouse("cell", "show", "1", "--elf", "hello.bin").error

    shutil.copy(demos / "hello.elf", tmp_path)
    assert jailhouse("cell", "load", "1", os.path.abspath(image)).status == 0
    assert frames() == []
