# SPDX-License-Identifier: GPL-2.0-only
"""`make install` as vendors' recipes call it, the SDK, and a machine that has only their files."""

import os
import re
import subprocess
import sys

import pytest

from ci.harness import SOURCE, Machine, host
from ci.harness.arch import DEFAULT_KERNEL, find_arch
from ci.harness.kernel import fetch_kernel
from ci.packages import copy_source

from .puppet import wait_until

TARGETS = ["install", "service_install", "sdk_install", "examples_install"]
SDK_CC = "aarch64-linux-gnu-gcc -mcpu=cortex-a53+crc -fstack-protector-strong -O2 -Wformat"
SDK_ENVIRONMENT = {"CFLAGS": "-O2 -pipe -g", "LDFLAGS": "-Wl,-O1 -Wl,--as-needed", "LD": "false"}
FAULTS = """\
#include <inmate.h>

static inline void poke(unsigned long address)
{
	mmio_write32((void *)address, 1);
}

void inmate_main(void)
{
	if (cmdline_parse_bool("mapped", false))
		map_range((void *)0x50000000, PAGE_SIZE, MAP_UNCACHED);
	if (cmdline_parse_bool("panic", false))
		panic("as told\\n");
	poke(0x50000000);
}
"""


def run(command, directory, **variables):
    environment = {**host.clean_environment(), "PYTHONPATH": "", **variables}
    result = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def contents(root):
    return {
        str(file.relative_to(root)): os.readlink(file) if file.is_symlink() else file.read_bytes()
        for file in root.rglob("*")
        if not file.is_dir()
    }


class Build:
    def __init__(self, directory, *settings):
        self.directory, self.source = directory, copy_source(directory / "source")
        self.kernel = fetch_kernel(find_arch("arm64"), DEFAULT_KERNEL)
        self.settings = ["V=1", "ARCH=arm64", "CROSS_COMPILE=aarch64-linux-gnu-", f"CC={SDK_CC}"]
        self.settings += settings or [f"KDIR={self.kernel.build_directory}"]
        self.make()

    def make(self, *words):
        run(["make", "-j2", *self.settings, *words], self.source, **SDK_ENVIRONMENT)

    def install(self, name, *words):
        self.make(f"DESTDIR={self.directory / name}", *words)
        return self.directory / name


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return Build(tmp_path_factory.mktemp("first"))


@pytest.fixture(scope="module")
def installed(built):
    return built.install("root", *TARGETS)


def test_the_build_tree_has_what_recipes_copy(built):
    for name in (
        *("driver/jailhouse.ko", "hypervisor/jailhouse.bin", "configs/arm64/qemu-arm64.cell"),
        *("inmates/demos/arm64/gic-demo.bin", "inmates/tools/arm64/linux-loader.bin"),
    ):
        assert (built.source / name).is_file()


def test_install_keeps_to_jailhouses_directories(built):
    files = contents(built.install("ti", "PIP=:", "install", "prefix=/usr"))
    assert {os.path.dirname(name) for name in files} == {
        *("lib/firmware", f"lib/modules/{built.kernel.release}/updates", "usr/sbin"),
        *("usr/libexec/jailhouse", "usr/share/bash-completion/completions"),
        *("usr/share/man/man5", "usr/share/man/man8"),
    }
    assert files.keys() >= {
        *("usr/sbin/ivshmem-demo", "usr/libexec/jailhouse/jailhouse-cell-linux"),
        *(f"usr/share/man/man8/jailhouse{page}.8" for page in ("", "-cell", "-enable")),
    }


def test_each_directory_can_be_moved(built):
    root = built.directory / "nxp"
    modules = [f"MODLIB={root}/usr/lib/modules/x", f"INSTALL_MOD_PATH={root}/usr"]
    moved = ["firmwaredir=/fw", "exec_prefix=/exec", "datarootdir=/data", "completionsdir=/bash"]
    files = contents(built.install("nxp", "install", *modules, *moved))
    assert files.keys() >= {
        *("usr/lib/modules/x/updates/jailhouse.ko.xz", "fw/jailhouse.bin", "bash/jailhouse"),
        *("exec/sbin/jailhouse", "exec/libexec/jailhouse/linux-loader.bin"),
        *("data/man/man8/jailhouse.8", "usr/local/lib/python3/dist-packages/pyjailhouse/abi.py"),
    }

    # With no DESTDIR, the command finds its parts wherever they are.
    root = built.directory / "apart"
    names = ("prefix", "sbindir", "libexecdir", "pythondir", "completionsdir")
    built.make("tool_install", *(f"{name}={root}/{name}" for name in names))
    (helper := root / "libexecdir/jailhouse/jailhouse-my-own").symlink_to("/bin/true")
    run([sys.executable, "-S", root / "sbindir/jailhouse", "my", "own"], "/")
    usage = run([sys.executable, "-S", helper.with_name("jailhouse-cell-linux"), "-h"], "/")
    assert usage.startswith("Usage: jailhouse cell linux ")


@pytest.mark.thorough
def test_a_build_elsewhere_gives_the_same_bytes_and_has_no_path(built, installed, tmp_path):
    # Yocto's module class names the kernel so.
    other = Build(tmp_path / "somewhere/deeper", f"O={built.kernel.build_directory}")
    ours, theirs = contents(installed), contents(other.install("root", *TARGETS))
    assert [name for name in ours | theirs if ours.get(name) != theirs.get(name)] == []
    assert not (built.kernel.build_directory / "hypervisor").exists()
    elves = {file.name: file.read_bytes() for file in built.source.rglob("*.elf")}
    paths = [os.fsencode(path) for path in (built.directory, built.kernel.root, "/usr/lib/gcc")]
    for name, data in (ours | elves).items():
        assert isinstance(data, str) or not any(path in data for path in paths), name


@pytest.fixture(scope="module")
def machine(installed):
    with Machine(installed=installed, timeout=900) as machine:
        machine.run(
            "cd /lib/modules/*/updates && unxz *.ko.xz"
            " && insmod jailhouse.ko && modprobe uio && insmod uio_ivshmem.ko"
        ).check()
        machine.run("jailhouse enable /usr/local/share/jailhouse/cells/qemu-arm64.cell").check()
        yield machine


@pytest.fixture
def project(installed, machine, tmp_path):
    """Builds a new project, with that main.c or those edits, and puts it in the machine."""
    host.require({"pkg-config": "pkg-config"})

    def make(name, main=None, options=(), edits=()):
        jailhouse = [sys.executable, "-B", installed / "usr/local/sbin/jailhouse"]
        run([*jailhouse, "inmate", "new", name, *options], tmp_path)
        if main:
            (tmp_path / name / "main.c").write_text(main)
        for file, old, new in edits:
            path = tmp_path / name / file
            assert old in path.read_text()
            path.write_text(path.read_text().replace(old, new))
        sdk = {
            "PKG_CONFIG_SYSROOT_DIR": installed,
            "PKG_CONFIG_PATH": installed / "usr/local/share/pkgconfig",
        }
        run(["make", "CFLAGS=-O2 -g -Wall -Wextra -Werror"], tmp_path / name, **sdk)
        for suffix in ("elf", "bin"):
            machine.put(f"/tmp/{name}.{suffix}", tmp_path / name / f"{name}.{suffix}")

    return make


def test_a_new_project_runs(machine, project):
    project("pump")
    process = machine.start("echo $$; exec jailhouse cell run /tmp/pump.elf -c period-ms=20")
    pid = process.stdout.wait_for(r"(\d+)\n")[1]
    process.stdout.wait_for(r"Hello from pump!\s+pump: tick 1\s+pump: tick 2\s", 120)
    machine.run(f"kill {pid}").check()
    assert process.wait(60).status == 143


def watch_fan(machine, pattern, period_ms=50):
    process = machine.start(
        f"echo $$; exec jailhouse cell run /tmp/fan.elf -c period-ms={period_ms}"
    )
    pid = process.stdout.wait_for(r"(\d+)\n")[1]
    match = process.stdout.wait_for(pattern, 120)
    machine.run(f"kill {pid}").check()
    assert process.wait(60).status == 143
    return match


def in_the_loop(statement):
    return [("programs/report.c", "job++) {", f"job++) {{\n\t\t{statement}")]


def test_a_new_real_time_project_runs(machine, project):
    project("fan", options=["--rtos"])
    watch_fan(machine, r"(?s)fan: job 1 began .*fan: job 2 began ")


def test_tutorial_a_program_that_spins_holds_up_no_other(machine, project):
    project("fan", options=["--rtos"], edits=in_the_loop("for (;;)\n\t\t\t;"))
    watch_fan(machine, r"(fan: \d+ ns late, and the report is stuck\s+){3}")


def test_tutorial_a_program_that_faults_starts_afresh(machine, project, tmp_path):
    project("fan", options=["--rtos"], edits=in_the_loop("*(volatile int *)0 = 1;"))
    # With budget to spare, the program's lines are not cut by the kernel's reports.
    text = watch_fan(machine, r"(?s).*it has ended", period_ms=20000)[0]
    assert text.count("fan: the report starts afresh") == 3
    pc = re.search(r"PC (0x\w+)", text)[1]
    program = tmp_path / "fan/programs/report.elf"
    line = re.search(r"report\.c:(\d+)", host.run(["addr2line", "-e", program, pc]))[1]
    assert "*)0 = 1" in program.with_suffix(".c").read_text().splitlines()[int(line) - 1]


def test_tutorial_too_much_load_is_refused(machine, project):
    edits = [("main.c", "period / 5, period", "period / 2, period")]
    edits += [("main.c", "period / 5, 2 * period", "period, 2 * period")]
    project("fan", options=["--rtos"], edits=edits)
    result = machine.run("jailhouse cell run /tmp/fan.elf", 120)
    assert result.status == 1
    refusal = re.search(r"rt: with that VCPU .*period", result.stdout)[0]
    assert f"\n{refusal}\n" in (SOURCE / "Documentation/rt.md").read_text()


def test_a_fault_has_its_function_and_line(machine, project):
    project("bad", FAULTS)
    inlined = "inlined in poke (main.c:5), inlined in inmate_main (main.c:14)"
    for arguments, words in (
        ("bad.elf -c mapped", f"{inlined}, 4-byte write to 0x50000000: the address is in none"),
        ("bad.bin", f"{inlined}: the program has no handler for a data abort"),
        ("bad.elf -c panic", " in inmate_main (main.c:13): the program called panic()"),
    ):
        result = machine.run(f"jailhouse cell run /tmp/{arguments}", 120)
        assert result.status == 1
        assert words in result.stderr
    machine.run("cd /tmp && jailhouse cell run bad.elf --detach").check()
    wait_until(lambda: inlined in machine.run("jailhouse cell show bad").stdout)
    machine.run("jailhouse cell destroy bad").check()


def test_the_installed_demo_talks_to_its_inmate(machine):
    machine.run(
        """set -e; cd /usr/local/share/jailhouse
        jailhouse cell create cells/qemu-arm64-ivshmem-demo.cell
        jailhouse cell load ivshmem-demo inmates/ivshmem-demo.bin
        jailhouse cell start ivshmem-demo"""
    ).check()
    assert 'peer 1 answers "message 2" after' in machine.run("ivshmem-demo -c 2").check().stdout
    assert "no other peer 9" in machine.run("ivshmem-demo -t 9").stderr
