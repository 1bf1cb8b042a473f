# SPDX-License-Identifier: GPL-2.0-only
"""The top-level build, run on a copy of the source tree."""

import struct
import subprocess
import sys

import pytest
from elftools.elf.elffile import ELFFile

from ci.harness.arch import DEFAULT_KERNEL, find_arch
from ci.harness.host import clean_environment
from ci.harness.kernel import fetch_kernel
from ci.packages import copy_source

CROSS_CC = "aarch64-linux-gnu-gcc"
HARDENING = "-O2 -fstack-protector-all -D_FORTIFY_SOURCE=2 -fPIE -funwind-tables"

# An odd size, with other data before and after it.
PROBE = """
#include "probe.h"
#ifndef OPTION
#define OPTION 0
#endif
int before = 1;
struct { char name[5]; unsigned long long value; char option; } __attribute__((packed))
config = { "probe", VALUE, OPTION };
const char after[] = "after";
"""


def probe_bytes(value=1, option=0):
    return struct.pack("<5sQB", b"probe", value, option)


class Tree:
    def __init__(self, root):
        self.root = copy_source(root)
        self.write("configs/arm64/probe.c", PROBE)
        self.write("configs/arm64/probe.h", "#define VALUE 1\n")

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def attempt(self, *arguments):
        command = ["make", "-j4", "ARCH=aarch64", *arguments]
        environment = clean_environment()
        return subprocess.run(
            command, cwd=self.root, env=environment, capture_output=True, text=True
        )

    def make(self, *arguments):
        """Return the files that were built."""
        result = self.attempt(*arguments)
        assert result.returncode == 0, result.stderr
        return {line.split()[-1] for line in result.stdout.splitlines() if line.startswith("  ")}

    def files(self):
        return {path: path.stat().st_mtime_ns for path in self.root.rglob("*") if path.is_file()}

    @property
    def probe(self):
        return (self.root / "configs/arm64/probe.cell").read_bytes()


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path / "source")


def test_a_header_rebuilds_only_its_users(tree):
    tree.make("configs")
    assert tree.make("configs") == set()
    tree.write("configs/arm64/probe.h", "#define VALUE 2\n")
    assert tree.make("configs") == {"configs/arm64/probe.o", "configs/arm64/probe.cell"}
    assert tree.probe == probe_bytes(value=2)


def test_flags_rebuild_when_they_change(tree):
    flags = """EXTRA_CFLAGS=-DOPTION=7 -DTEXT='"a, #b"' -Wa,--noexecstack"""
    tree.make("configs")
    tree.make("configs", flags)
    assert tree.probe == probe_bytes(option=7)
    assert tree.make("configs", flags) == set()
    tree.make("configs")
    assert tree.probe == probe_bytes()


def test_config_h_may_come_and_go(tree):
    tree.make("configs")
    tree.write("include/jailhouse/config.h", "#define OPTION 9\n")
    tree.make("configs")
    assert tree.probe == probe_bytes(option=9)
    (tree.root / "include/jailhouse/config.h").unlink()
    tree.make("configs")
    assert tree.probe == probe_bytes()


@pytest.mark.parametrize(
    "settings",
    [
        [f"CC={CROSS_CC} {HARDENING} -mbranch-protection=standard"],
        [f"CC={CROSS_CC} -flto -g -frecord-gcc-switches -Os"],
        ["EXTRA_CFLAGS=-flto -fno-data-sections -fsanitize=address -fcommon"],
        ["CROSS_COMPILE=", f"CC=gcc {HARDENING}"],
    ],
)
def test_a_cell_is_the_bytes_of_its_config_whatever_the_compiler(tree, settings):
    def cells():
        return {file.name: file.read_bytes() for file in tree.root.glob("configs/arm64/*.cell")}

    tree.make("configs")
    plain = cells()
    assert "configs/arm64/probe.cell" in tree.make("configs", *settings)
    assert tree.probe == probe_bytes()
    assert cells() == plain


def test_a_config_without_its_object_is_refused(tree):
    tree.write("configs/arm64/probe.c", "int misnamed = 1;\n")
    result = tree.attempt("configs")
    assert result.returncode != 0
    assert 'probe.c: define a global named "config"' in result.stderr
    assert not (tree.root / "configs/arm64/probe.cell").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ARCH=mips"], "ARCH=mips is not supported; use ARCH=arm64"),
        (["KDIR=/absent"], "no kernel build directory at /absent; install"),
        (["CROSS_COMPILE=absent-"], '"absent-gcc"; install gcc-aarch64-linux-gnu'),
        (["O=a b"], "cannot build in a path with spaces"),
    ],
)
def test_a_bad_setting_gets_one_line_with_the_fix(tree, arguments, message):
    result = tree.attempt(*arguments)
    assert result.returncode != 0
    (line,) = result.stderr.splitlines()
    assert message in line


@pytest.mark.thorough
def test_whole_build_out_of_tree_then_install_and_clean(tree, tmp_path):
    output, destination = tmp_path / "output", tmp_path / "destination"
    kernel = fetch_kernel(find_arch("arm64"), DEFAULT_KERNEL)
    settings = [f"O={output}", f"KDIR={kernel.build_directory}"]

    def products():
        files = (file for file in output.rglob("*") if file.suffix in (".bin", ".cell", ".ko"))
        return {str(file.relative_to(output)): file.stat().st_mtime_ns for file in files}

    sources = tree.files()
    tree.make(*settings)
    assert tree.files() == sources
    built = products()
    assert built.keys() >= {
        "driver/jailhouse.ko",
        "hypervisor/jailhouse.bin",
        "configs/arm64/qemu-arm64.cell",
        "inmates/demos/arm64/gic-demo.bin",
    }

    # ftrace oopses on a function that is not aligned, wherever the loader happens to put it.
    with (output / "driver/jailhouse.ko").open("rb") as module:
        elf = ELFFile(module)
        for name in ("init_module", "cleanup_module"):
            [symbol] = elf.get_section_by_name(".symtab").get_symbol_by_name(name)
            assert elf.get_section(symbol["st_shndx"])["sh_addralign"] >= 8
            assert symbol["st_value"] % 8 == 0

    tree.make(*settings, "install", f"DESTDIR={destination}", "prefix=/opt", "firmwaredir=/fw")
    assert products() == built
    assert (destination / "fw/jailhouse.bin").is_file()
    assert list(destination.glob(f"lib/modules/{kernel.release}/*/jailhouse.ko*"))
    tree.make(*settings, "install", f"DESTDIR={destination}")
    for prefix in ("opt", "usr/local"):
        command = [sys.executable, "-S", destination / prefix / "sbin/jailhouse", "--version"]
        subprocess.run(command, env={}, check=True)

    tree.make(*settings, "clean")
    assert products() == {}


@pytest.mark.thorough
def test_each_option_compiles_out(tree):
    prefixes = {
        **{"IVSHMEM": "ivshmem_", "EMULATED_UART": "pl011_", "DIRECT_IRQ": "direct_"},
        **{"BUDGET": "budget_", "VIRTIO": "virtio_", "ELASTIC": "frames_"},
    }

    def built_in(*settings):
        tree.make("firmware", *settings)
        with (tree.root / "hypervisor/jailhouse.elf").open("rb") as firmware:
            names = [
                s.name for s in ELFFile(firmware).get_section_by_name(".symtab").iter_symbols()
            ]
        return {key for key, start in prefixes.items() if any(n.startswith(start) for n in names)}

    assert built_in() == set(prefixes)
    for option in prefixes:
        assert built_in(f"CONFIG_NO_{option}=y") == set(prefixes) - {option}


@pytest.mark.thorough
def test_firmware_and_inmates_ignore_hardening_and_the_build_path(tree, tmp_path):
    def images(root):
        return {file.relative_to(root): file.read_bytes() for file in root.rglob("*.bin")}

    tree.make("firmware", "inmates", f"O={tmp_path}/plain")
    other = Tree(tmp_path / "elsewhere")
    other.make("firmware", "inmates", f"CC={CROSS_CC} {HARDENING} -mbranch-protection=standard")
    assert images(other.root) == images(tmp_path / "plain") != {}
