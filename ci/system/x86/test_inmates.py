# SPDX-License-Identifier: GPL-2.0-only
"""The inmate library and the tools around it, in cells on a PC. One boot serves all."""

import json
import re
import sys
from dataclasses import replace

import pytest

from ci import backends
from ci import descriptors as d
from ci.harness import CELLS, INMATES, SOURCE, build, host, product
from ci.harness.arch import find_arch
from ci.system import test_virtio_inmates as virtio
from ci.system.cli_rig import Shell
from ci.system.test_inmates import HELLO, LATENCY, PASSED, Inmate
from ci.system.test_install import run

pytestmark = pytest.mark.once

CELL = d.pc_cell(
    [4], name="inmate", flags=d.PASSIVE_COMMREG, cpus=[2, 3], ports=[(d.COM1, 8)], console=d.SERIAL
)


@pytest.fixture(scope="module")
def root(boot):
    machine = boot(files=backends.archive(find_arch("x86"), backends.GDB))
    with Shell(machine).restoring() as root:
        root.do(f"enable {CELLS}/qemu-x86.cell")
        virtio.put_programs(root)
        yield root
    machine.close()


@pytest.fixture(autouse=True)
def no_cells_are_left(root):
    yield
    root.sh(
        "for id in $(ls /sys/devices/jailhouse/cells | grep -vx 0); do "
        "jailhouse cell destroy --force $id || exit; done"
    ).check()


@pytest.fixture
def inmate(root):
    return Inmate(root.machine)


def assert_passes(inmate):
    assert re.search(PASSED, output := inmate.summary(), re.MULTILINE), output


def test_the_latency_demo_measures_and_answers_messages(inmate):
    inmate.create(replace(CELL, flags=0))
    inmate.start("latency.elf", "period-us=500 samples=50")
    samples, least, mean, most = map(int, inmate.uart.wait_for(LATENCY).groups())
    assert samples == 50
    assert least <= mean <= most
    inmate.start("32-bit-demo.elf")  # which needs the first one's consent
    inmate.uart.wait_for(HELLO)


def test_the_library_on_two_cpus(inmate):
    inmate.create(CELL)
    inmate.start("tests/library.bin")
    assert_passes(inmate)
    # Without being loaded again, the CPUs still have to agree on one.
    first = inmate.uart.text
    inmate.uart.clear()
    inmate.command("start").check()
    assert inmate.summary() == first

    for name in ("library-x86", "library-32"):
        inmate.start(f"tests/{name}.bin")
        assert_passes(inmate)
    inmate.start("tests/library-x86.bin", "test=ioapic,off")
    inmate.await_state("shut down")
    assert inmate.uart.text.count("PASS: ioapic") == 2


@pytest.mark.parametrize(
    "name", ["library-x86", pytest.param("library-32", marks=pytest.mark.long)]
)
def test_a_fault_has_its_line_and_gdb_reads_the_dump(root, inmate, name):
    inmate.create(CELL)
    inmate.start(f"tests/{name}.elf", "test=crash")
    inmate.await_state("failed")
    shown = root.output("cell show inmate")
    assert "inlined in crash (library-x86.c:" in shown
    assert "no handler for a page fault" in shown

    root.do("cell dump inmate core")
    commands = "-ex bt -ex 'print current_case' -ex 'info threads'"
    said = root.sh(f"/{backends.GDB} -nx -batch {commands} {INMATES}/tests/{name}.elf core").stdout
    assert re.search(r"^#\d .* exception_dispatch ", said, re.MULTILINE), said
    assert '"crash"' in said
    assert len(re.findall(r"^. \d +LWP [34] ", said, re.MULTILINE)) == 2


def test_a_new_project_runs(root, tmp_path):
    host.require({"pkg-config": "pkg-config"})
    product.make(find_arch("x86"), build("x86"), ["sdk_install", f"prefix={tmp_path}"])
    run([sys.executable, "-B", SOURCE / "tools/jailhouse", "inmate", "new", "pump"], tmp_path)
    sdk = tmp_path / "share/pkgconfig"
    run(["make", "CFLAGS=-O2 -Wall -Wextra -Werror"], tmp_path / "pump", PKG_CONFIG_LIBDIR=sdk)
    root.put("pump.elf", (tmp_path / "pump/pump.elf").read_bytes())
    root.do("cell run pump.elf --detach -c period-ms=20")
    virtio.follow(root, "pump").stdout.wait_for(r"Hello from pump!\s+pump: tick 1\s+pump: tick 2\s")


@pytest.mark.parametrize("options", ["", pytest.param("--virtio polled", marks=pytest.mark.long)])
def test_the_library_uses_each_virtio_device(root, options):
    virtio.make_files(root)
    virtio.test_the_library_uses_each_device(root, options)


@pytest.mark.parametrize("options", ["", pytest.param("--virtio polled", marks=pytest.mark.long)])
def test_threads_of_the_real_time_kernel_use_devices_at_once(root, options):
    virtio.make_files(root)
    virtio.test_threads_of_the_real_time_kernel_use_devices_at_once(root, options)


@pytest.mark.long
def test_a_stopped_back_end_does_not_stall_the_cell(root):
    virtio.make_files(root)
    virtio.test_a_stopped_back_end_does_not_stall_the_cell(root)


def test_gdb_attaches_through_a_forwarded_port(root):
    virtio.test_gdb_attaches_through_a_forwarded_port(root)


def test_the_selftest(root):
    command = "jailhouse selftest --seconds 1 --json"
    report = json.loads(root.machine.run(command, 300).check().stdout)
    assert [row for row in report["isolation"] if row["result"] != "ok"] == []
    assert len(report["isolation"]) == 16
    assert [(row["irq"], row["samples"]) for row in report["latency"]] == [("direct", 1000)] * 2
    rows = [row["neighbour"] for row in report["interference"] if row["samples"]]
    assert rows == ["none", "thrashing"]
