# SPDX-License-Identifier: GPL-2.0-only
"""The commands that check a board and inspect a cell, and the SDK, on both RISC-V boards."""

import json
import re
import sys
from dataclasses import replace

import pytest

from ci import backends
from ci import descriptors as d
from ci.harness import SOURCE, Machine, build, host
from ci.harness.arch import find_arch
from ci.ports import port_for

from ..cli_rig import Shell, wait_until
from ..test_install import run
from .rig import BOARDS, PMP_BOARD

BASE = 0x400000
MAIN = """\
#include <inmate.h>

static int data = 42;
static int *volatile pointer = &data;

static __attribute__((noinline)) void poke(unsigned long address)
{
	mmio_write32((void *)address, ++*pointer);
}

void inmate_main(void)
{
	if (cmdline_parse_bool("trap", false))
		__builtin_trap();
	poke(0x50000000);
	printk("%d\\n", data);
}
"""


@pytest.fixture
def shell(boot, options):
    with Shell(boot(**options)).restoring() as shell:
        yield shell


@pytest.mark.once
def test_the_board_and_its_configs_pass_the_checks(shell):
    port = port_for(shell.machine)
    features = shell.json("hardware check")["features"]
    lacks = [row["feature"] for row in features if row["availability"] != "ok"]
    assert lacks == ["Guest interrupt files"] * (port.board == "virt") + ["DMA isolation"]
    report = shell.json(f"config check --live {port.config()} {port.config('ivshmem-demo')}")
    assert report == {"errors": [], "warnings": []}


@pytest.mark.thorough
@pytest.mark.parametrize("options", [*BOARDS, pytest.param(PMP_BOARD, id="pmp")])
def test_the_selftest(shell):
    has_aia = shell.machine.board == "virt-aia"
    result = shell.machine.run("jailhouse selftest --seconds 1 --json", 300)
    report = json.loads(result.stdout or result.check().stdout)
    assert [row for row in report["isolation"] if row["result"] != "ok"] == []
    result.check()
    assert len(report["isolation"]) == 14 + has_aia
    latency = [(row["irq"], row["samples"]) for row in report["latency"]]
    assert latency == (
        [("direct", 1000)] * 2 if has_aia else [("virtual", 1000)] * 2 + [("direct", 0)]
    )
    assert [row["neighbour"] for row in report["interference"] if row["samples"]][:2] == [
        "none",
        "thrashing",
    ]
    assert shell.sysfs("enabled") == "0"


@pytest.mark.once
def test_learning_finds_a_device_and_its_source(shell):
    system = port_for(shell.machine).plain_system
    regions = [region for region in system.root.regions if region.phys_start != 0x10000000]
    shell.put("bare.cell", replace(system, root=replace(system.root, regions=regions, irqchips=[])))
    shell.sh("jailhouse enable --learn bare.cell").check()
    report = shell.json("config learned")
    assert any(0x10001000 <= region["phys_start"] < 0x10009000 for region in report["regions"])
    assert any(each["irq"] <= 8 and "virtio" in each["name"] for each in report["interrupts"])
    assert "Add to root's irqchips" in shell.output("disable")


@pytest.fixture
def with_gdb():
    files = backends.archive(find_arch("riscv"), backends.GDB)
    with Machine(arch="riscv", files=files, warm=True) as machine:
        yield Shell(machine)


@pytest.fixture
def project(tmp_path):
    """A new one, built with the installed SDK."""
    host.require({"pkg-config": "pkg-config"})
    settings = ["ARCH=riscv", f"O={build('riscv')}", f"prefix={tmp_path}"]
    run(["make", *settings, "sdk_install"], SOURCE)
    run([sys.executable, "-B", SOURCE / "tools/jailhouse", "inmate", "new", "bad"], tmp_path)
    (tmp_path / "bad/main.c").write_text(MAIN)
    run(["make"], tmp_path / "bad", PKG_CONFIG_LIBDIR=tmp_path / "share/pkgconfig")
    return tmp_path / "bad/bad.elf"


@pytest.mark.once
def test_a_program_runs_at_the_reset_address_and_is_found_there(with_gdb, project):
    shell = with_gdb
    port = port_for(shell.machine)
    regions = [d.ram(port.cell_ram, virt=BASE), port.comm]
    shell.put("bad.elf", project.read_bytes())
    shell.do(f"enable {port.config()}")
    shell.create(port.cell(name="bad", regions=regions, reset_address=BASE))
    for word, expected in (
        ("trap", r"in inmate_main \(main.c:14\): .* a trap that the compiler .* \(scause 3\)"),
        ("poke", r"in poke \(main.c:8\), 4-byte write to 0x50000000: .* \(scause 23, a store"),
    ):
        shell.do(f"cell load bad bad.elf -s {word} -a {BASE + 0x1000}")
        shell.do("cell start bad")
        wait_until(lambda: shell.sysfs("cells/1/state") == "failed")
        text = shell.output("cell show bad")
        assert re.search(expected, text), text
    assert shell.json("cell stats bad")["counters"]["vmexits_mmio"] == 1

    shell.do("cell dump bad core")
    said = shell.sh(f"/{backends.GDB} -nx -batch -ex bt -ex 'p *pointer' bad.elf core").stdout
    assert re.search(r"#0 .*mmio_write32(?s:.*)poke(?s:.*)in inmate_main(?s:.*)\$1 = 43", said), (
        said
    )
