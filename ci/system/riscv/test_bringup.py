# SPDX-License-Identifier: GPL-2.0-only
"""Cells with no config, configs from the running board, and drift, with a PLIC and the AIA."""

from dataclasses import replace

import pytest

from ci import descriptors as d
from ci import pci
from ci import riscv_descriptors as rv
from ci.harness import INMATES
from ci.ports import port_for
from ci.system.cli_rig import Shell, wait_until

pytestmark = pytest.mark.once

HELLO = f"{INMATES}/hello.bin"
RTC_DRIVER = "/sys/bus/platform/devices/101000.rtc/driver"
TALK = b"""from pyjailhouse.ivshmem import Link
with Link() as link:
    link.wait_for_peer(60); link.send(b"ping"); print(link.receive(60))
"""
OFF = bytes.fromhex("b7585253 9b884835 13080000 13050000 93050000 73000000")
"""The SBI's shutdown."""


@pytest.fixture(params=["virt", "virt-aia"], scope="module")
def board(request):
    return request.param


@pytest.fixture
def root(boot, board):
    with Shell(boot(board=board)).restoring() as shell:
        yield shell


def await_log(root, cell, text):
    wait_until(lambda: text in root.output(f"cell console {cell}"))


def test_a_program_runs_with_a_device_that_linux_then_gets_back(root):
    root.do("enable --auto")
    process = root.machine.start(f"exec jailhouse cell run {HELLO} --device rtc --memory 1M")
    process.stdout.wait_for("Hello from a cell!")
    assert root.sh(f"test -e {RTC_DRIVER}").status == 1
    assert 11 in root.json("cell show hello")["interrupts"]
    process.kill(2)
    assert process.wait(60).status == 130
    assert root.sh("nproc").stdout == "4\n"
    root.sh(f"cat {RTC_DRIVER}/101000.rtc/rtc/*/time").check()


def test_a_program_gets_ram_where_it_is_linked(root):
    root.do("enable --auto")
    root.put("off.bin", OFF)
    root.sh("jailhouse cell run off.bin -a 0x80200000 --save saved").check()
    assert ".cpu_reset_address = 0x80200000," in root.sh("cat saved/off.c").stdout
    root.do(f"cell run {INMATES}/hello.elf --detach --cpus 1,2")
    await_log(root, "hello", "Hello from a cell!")
    assert "sees an interrupt controller" in root.error(f"cell run off.bin -a {chip(root):#x}")
    assert '"jailhouse cell linux"' in root.error("cell run /boot/vmlinuz")


def chip(root):
    return port_for(root.machine).linked_system.irqchip[0]


def test_generated_configs_run(root):
    wishes = "--cell a --cell b --device serial0 --link root,a"
    root.sh(f"jailhouse config create live.c {wishes}").check()
    root.do("config collect board.tar")
    root.sh(f"jailhouse config create -r board.tar far.c {wishes}").check()
    root.sh("cmp live.cell far.cell && cmp live-a.cell far-a.cell").check()
    assert root.output("config check --live live.cell live-a.cell") == "0 errors, 0 warnings\n"
    root.do("enable live.cell")
    root.machine.uart.clear()
    for name, inmate in (("a", "ivshmem-demo"), ("b", "hello")):
        root.do(f"cell create live-{name}.cell")
        root.do(f"cell load {name} {INMATES}/{inmate}.bin")
        root.do(f"cell start {name}")
    root.machine.uart.wait_for("Hello from a cell!")
    root.put("talk.py", TALK)
    assert root.sh("modprobe uio_ivshmem && python3 talk.py").check().stdout == "b'ping'\n"


def test_enable_reports_drift(root):
    system = port_for(root.machine).plain_system
    regions = [r for r in system.root.regions if r.phys_start != 0x100000] + [d.device(0x100000)]
    chips = rv.sources([n for n in range(1, 96) if n != 11], chip(root))
    root.put(
        "old.cell", replace(system, root=replace(system.root, regions=regions, irqchips=chips))
    )
    lines = root.sh("jailhouse enable old.cell").check().stderr.splitlines()
    assert [line.partition("old.cell: ")[2].partition(",")[0] for line in lines] == [
        "Linux has mapped 0x101000-0x101fff for 101000.rtc rtc@101000",
        "Linux uses interrupt 11 for 101000.rtc",
    ]


def test_with_a_plic_a_pci_device_has_intx_and_ram_comes_from_linux(boot):
    with Shell(machine := boot(qemu=pci.edu(pci.EDU), append="mem=2G")).restoring() as root:
        root.do("enable --auto --memory 32M")
        assert root.sysfs("taken_ram")
        result = root.sh(f"jailhouse cell run {INMATES}/dma-demo.bin --detach --device {pci.EDU}")
        assert "is unprotected" in result.check().stderr
        assert 34 in root.json("cell show dma-demo")["interrupts"]
        await_log(root, "dma-demo", "by INTx")
    machine.close()


@pytest.mark.pmp
def test_behind_pmp_a_device_with_dma_comes_with_a_warning(boot):
    with Shell(machine := boot(qemu=pci.edu(pci.EDU))).restoring() as root:
        assert "DMA is not confined" in root.sh("jailhouse enable --auto").check().stderr
        result = root.sh(f"jailhouse cell run {HELLO} --detach --device {pci.EDU}").check()
        assert "is unprotected: its DMA can reach all memory" in result.stderr
        assert "PMP fences only the harts" in result.stderr
    machine.close()
