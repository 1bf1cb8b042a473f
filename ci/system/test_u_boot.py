# SPDX-License-Identifier: GPL-2.0-only
"""Debian's U-Boot, in a cell."""

import struct
import zlib

import pytest

from ci.harness.u_boot import CELL, FREE_RAM, IMAGE, await_prompt, enter, fetch_u_boot, load_command

pytestmark = [
    pytest.mark.only(("arm64", "riscv"), "a PC's build is its firmware"),
    pytest.mark.not_behind_pmp("Debian's build is linked for Linux's RAM, so it needs remapping"),
    pytest.mark.once,
]

ENVIRONMENT_SIZE = 0x40000


@pytest.fixture(scope="module")
def machine(boot, port):
    machine = boot()
    machine.put(IMAGE, fetch_u_boot(machine.arch))
    machine.run(f"jailhouse enable {port.config()}").check()
    yield machine
    machine.run("jailhouse disable --force").check()


@pytest.fixture
def console(machine, port):
    machine.run(f"jailhouse cell create {port.config(CELL)}").check()
    console = machine.start(f"jailhouse cell console {CELL} --attach")
    yield console
    machine.run(f"jailhouse cell destroy {CELL}").check()
    console.wait().check()


def start(machine, more=""):
    machine.run(f"{load_command(machine.arch)} {more} && jailhouse cell start {CELL}").check()


def await_shutdown(machine):
    state = "/sys/devices/jailhouse/cells/*/state"
    machine.run(f"until grep -qx 'shut down' {state}; do sleep 0.05; done").check()


def test_it_reaches_its_prompt_and_runs_commands(machine, console):
    address = FREE_RAM[machine.arch]
    start(machine, f"{IMAGE} -a {address:#x}")
    assert "DRAM:  128 MiB" in await_prompt(console)
    image = fetch_u_boot(machine.arch).read_bytes()
    assert f"==> {zlib.crc32(image):08x}\n" in enter(console, f"crc32 {address:x} {len(image):x}")

    console.write(b"poweroff\r")
    await_shutdown(machine)


@pytest.mark.only("arm64", "RISC-V's build loads no environment")
def test_a_loaded_environment_is_obeyed_again_after_a_reset(machine, console):
    variables = b"bootdelay=0\0bootcmd=setexpr n 6 * 7; echo n is $n\0"
    variables = variables.ljust(ENVIRONMENT_SIZE - 4, b"\0")
    machine.put("/tmp/environment", struct.pack("<I", zlib.crc32(variables)) + variables)
    start(machine, "/tmp/environment -a 0x4000000")
    assert "\nn is 2a\n" in await_prompt(console)

    console.write(b"reset\r")
    await_shutdown(machine)
    machine.run(f"jailhouse cell start {CELL}").check()
    assert "\nn is 2a\n" in await_prompt(console)
