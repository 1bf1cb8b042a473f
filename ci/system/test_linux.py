# SPDX-License-Identifier: GPL-2.0-only
"""Debian's unmodified kernels in the demo cell."""

import re

import pytest

from ci.harness import CELLS
from ci.linux_cell import PATIENCE, CellShell
from ci.system.cli_rig import ENABLE, Shell, wait_until

CPUS = "/sys/devices/system/cpu"
BOOT = f"jailhouse cell linux {CELLS}/qemu-arm64-linux-demo.cell /boot/vmlinuz -i /boot/initrd-cell"


@pytest.fixture(scope="module", params=["6.1", "6.12", "6.12-rt"])
def root(boot, request):
    with Shell(boot(kernel=request.param)).restoring() as shell:
        shell.do(ENABLE)
        yield shell


@pytest.fixture(scope="module")
def cell(root):
    result = root.machine.run(f"{BOOT} -c 'note=\"a;b\" cryptomgr.notests'", PATIENCE)
    assert (result.status, result.stdout, result.stderr) == (0, "", "")
    shell = CellShell.attach(root.machine, "linux-demo")
    shell.wait_for_boot()
    return shell


def timer_ticks(cell):
    line = cell.run("grep arch_timer /proc/interrupts").check().stdout
    return [int(count) for count in line.partition("GICv3")[0].split()[1:]]


def test_it_reaches_a_shell_on_two_cpus(root, cell):
    assert cell.run("uname -rv").stdout == root.sh("uname -rv").stdout
    assert cell.run("cat /proc/cmdline").stdout == 'note="a;b" cryptomgr.notests\n'
    assert cell.run(f"cat {CPUS}/online").stdout == "0-1\n"
    assert cell.run("grep -c 90000000-9fffffff /proc/iomem").stdout == "1\n"
    assert cell.run("cat /sys/class/uio/uio0/name").stdout == "uio_ivshmem\n"
    assert root.sh(f"cat {CPUS}/online").stdout == "0,3\n"


def test_ctrl_c_interrupts_a_command(cell):
    cell.type("sh -c 'echo as''leep; exec sleep 10000'")
    cell.output.wait_for("asleep", PATIENCE)
    cell.interrupt()
    assert cell.run("echo awake").stdout == "awake\n"


def test_each_cpu_is_unplugged_and_comes_back(cell):
    for cpu in (1, 0, 1):
        cell.run(f"echo 0 >{CPUS}/cpu{cpu}/online").check()
        assert cell.run(f"cat {CPUS}/online").stdout == f"{1 - cpu}\n"
        cell.run(f"echo 1 >{CPUS}/cpu{cpu}/online").check()
        before = timer_ticks(cell)
        cell.run(f"taskset {1 << cpu} sleep 0.1").check()
        assert timer_ticks(cell)[cpu] > before[cpu]


def test_the_kernel_has_no_complaint(cell):
    log = cell.run("dmesg").check().stdout
    assert "Machine model: Cellblock cell linux-demo" in log
    assert re.findall(r".*(?:WARNING|BUG|Firmware Bug|Call trace|nobody cared).*", log) == []


def test_power_off_ends_only_the_cell(root, cell):
    cell.type("poweroff")
    cell.output.wait_for("reboot: Power down", PATIENCE)
    wait_until(lambda: root.sysfs("cells/1/state") == "shut down", PATIENCE)
    assert root.json("cell show linux-demo")["num_faults"] == 0
    root.machine.run("jailhouse cell destroy linux-demo", PATIENCE).check()
    assert root.sh(f"cat {CPUS}/online").stdout == "0-3\n"
