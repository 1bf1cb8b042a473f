# SPDX-License-Identifier: GPL-2.0-only
"""Cells whose EL1 is AArch32."""

import re
import zlib
from dataclasses import replace
from pathlib import Path

import pytest

from ci import descriptors as d
from ci.harness import CELLS, INMATES, host
from ci.harness.u_boot import CELL, IMAGE, await_prompt, enter, fetch_u_boot, load_command

from .cli_rig import ENABLE, Shell
from .gic_rig import PATIENCE, created, undisturbed_victim

TOOLS = "arm-linux-gnueabihf"
ORDER, FAULTS = 0x8000, 0x100
CHECKS = "entry hypercalls smcs c15 banked thumb cpu-on sgis timer deactivate done"
NARROW = d.Cell(
    name="narrow",
    flags=d.PASSIVE_COMMREG | d.VIRTUAL_CONSOLE_ACTIVE | d.AARCH32,
    cpus=[1, 2],
    regions=[d.ram(d.CELL_RAM + d.MIB), d.COMM],
    irqs=range(128, 132),
    records=[d.smc_allow(0x82000001, 0x82000001)],
)


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    host.require({f"{TOOLS}-as": f"binutils-{TOOLS}"})
    directory = tmp_path_factory.mktemp("aarch32")
    source = Path(__file__).with_name("aarch32_inmate.s")
    host.run([f"{TOOLS}-as", source, "-o", "inmate.o"], directory)
    host.run([f"{TOOLS}-ld", "-Ttext=0", "inmate.o", "-o", "inmate"], directory)
    host.run([f"{TOOLS}-objcopy", "-O", "binary", "inmate"], directory)
    return (directory / "inmate").read_bytes()


@pytest.fixture
def shell(boot, gic, image):
    with gic.shell(boot).restoring() as shell:
        shell.put("narrow.bin", image)
        shell.do(gic.enable)
        yield shell


def load(shell, order=""):
    shell.do(f"cell load narrow narrow.bin -s '{order}' -a {ORDER}")


def test_it_runs_twice_and_disturbs_nobody(shell):
    uart = shell.machine.uart
    with undisturbed_victim(shell), created(shell, NARROW):
        load(shell)
        for _ in range(2):
            uart.clear()
            shell.do("cell start narrow")
            uart.wait_for(r"\w+ done\n|fault on .*\n", PATIENCE)
            verdicts = re.findall(r"\b(?:ok|wrong) \S+", uart.text)
            assert verdicts == [f"ok {name}" for name in CHECKS.split()], uart.text
            shell.wait_for_state(2, "shut down")
    shell.sh("taskset -c 1 usleep 1000 && taskset -c 2 usleep 1000").check()


def test_faults_are_recorded_in_a_cell_whose_architecture_is_arm(shell):
    faults = [
        ("u", "unmapped", 0x7A000000),
        ("m", "undecodable", d.GICD),
        ("a", "instruction", None),
        ("h", "instruction", None),
    ]
    with created(shell, replace(NARROW, architecture=d.ARM, cpus=[2])):
        for n, (order, cause, address) in enumerate(faults):
            load(shell, order)
            shell.do("cell start narrow")
            shell.wait_for_state(1, "failed")
            fault = shell.json("cell show narrow")["last_fault"]
            assert (fault["cause"], fault["pc"]) == (cause, FAULTS + 4 * n)
            assert address is None or fault["address"] == address


def test_debians_u_boot_for_arm(boot):
    image = fetch_u_boot("arm64", "qemu_arm")
    with Shell(boot()).restoring() as shell:
        shell.do(ENABLE)
        shell.machine.put(IMAGE, image)
        shell.do(f"cell create {CELLS}/qemu-arm64-{CELL}-aarch32.cell")
        console = shell.machine.start(f"jailhouse cell console {CELL} --attach")
        shell.sh(f"{load_command('arm64')} {IMAGE} -a 0x41000000").check()
        shell.do(f"cell start {CELL}")
        assert "DRAM:  128 MiB" in await_prompt(console)
        assert re.search(r"Build += 32-bit", enter(console, "bdinfo"))
        data = image.read_bytes()
        assert f"==> {zlib.crc32(data):08x}\n" in enter(console, f"crc32 41000000 {len(data):x}")
        console.write(b"poweroff\r")
        shell.wait_for_state(1, "shut down")


def test_a_cpu_without_it_is_named_and_runs_other_cells(boot):
    machine = boot(qemu="-cpu cortex-a76")
    with Shell(machine).restoring() as shell:
        shell.do(ENABLE)
        for cell in NARROW, d.Cell(architecture=d.ARM):
            shell.put("narrow.cell", cell)
            assert "the cell is for AArch32" in shell.error("cell create narrow.cell")
        shell.create(d.Cell())
        shell.do(f"cell load inmate-demo {INMATES}/hello.bin")
        shell.do("cell start inmate-demo")
        machine.uart.wait_for("Hello")
    machine.close()
