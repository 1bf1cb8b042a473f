# SPDX-License-Identifier: GPL-2.0-only
"""Linux in a generated cell, with a PLIC and with the AIA. The tests build on each other."""

import pytest

from ci.linux_cell import CellShell
from ci.system.cli_rig import Shell
from ci.system.virtio_rig import LINUX

pytestmark = pytest.mark.once

SPARE = "/sys/devices/system/cpu/cpu1/online"
DEVICES = "--device serial0 --disk disk.img --spare-cpus 1 --watchdog guest --restart on-failure"
WATCHDOG = 0x100C0000


@pytest.fixture(scope="module", params=["virt", "virt-aia"])
def root(boot, request):
    with Shell(boot(board=request.param)).restoring() as shell:
        shell.do("enable --auto")
        yield shell


@pytest.fixture(scope="module")
def cell(root):
    root.sh("truncate -s 1M disk.img").check()
    result = root.sh(f"jailhouse {LINUX} --memory 128M {DEVICES}").check()
    assert f'"devmem {WATCHDOG + 0x1000:#x} 32 0"' in result.stderr
    shell = CellShell.attach(root.machine, "linux")
    shell.wait_for_boot()
    return shell


def test_it_has_its_harts_id_and_no_h(root, cell):
    hart = root.sh("od -An -tx1 /sys/devices/system/cpu/cpu3/of_node/reg").stdout.split()[-1]
    lines = cell.run("grep : /proc/cpuinfo").stdout.splitlines()
    fields = dict(map(str.strip, line.split(":")) for line in lines)
    assert int(fields["hart"]) == int(hart, 16)
    assert fields["isa"].startswith("rv64imafdc_")
    assert "_sstc" in fields["isa"]


def test_devices_interrupt_a_spare_hart(root, cell):
    def count(name):
        return int(cell.run(f"grep {name} /proc/interrupts").check().stdout.split()[2])

    cell.run(f"echo 1 >{SPARE}").check()
    cell.run("exec 3>/dev/ttyS1").check()
    for name in ("ttyS1", "virtio0"):
        number = cell.run(f"grep {name} /proc/interrupts").stdout.split(":")[0].strip()
        cell.run(f"echo 2 >/proc/irq/{number}/smp_affinity").check()
    root.machine.uart.clear()
    for word in ("first", "second"):  # an interrupt may move only once it has come
        cell.run(f"echo {word} >&3; echo {word} >/dev/vda; sync").check()
        root.machine.uart.wait_for(word)
        root.machine.write_uart(b"answer\n")
        assert cell.run("head -n 1 /dev/ttyS1").stdout == "answer\n"
    assert count("ttyS1") > 0
    assert count("virtio0") > 0

    cell.run(f"echo 0 >{SPARE}; echo two >/dev/vda; sync").check()
    assert root.sh("head -n 1 disk.img").stdout == "two\n"
    assert root.json("cell cpus linux")["free"] == [1]


def test_a_program_feeds_the_watchdog_and_linux_restarts_when_that_ends(root, cell):
    """Twice the offset is 3 s."""
    start = f"devmem {WATCHDOG + 8:#x} 32 15000000; devmem {WATCHDOG:#x} 32 1"
    feed = f"for n in $(seq 10); do devmem {WATCHDOG + 0x1000:#x} 32 0; sleep 0.5; done"
    cell.run(f"{start}; {feed}").check()
    cell.wait_for_boot()
    assert "was stopped by its watchdog" in root.output("events")
    assert cell.run("head -n 1 /dev/vda").stdout == "two\n"
