# SPDX-License-Identifier: GPL-2.0-only
"""Debian's unmodified kernels in the demo cell."""

import re

import pytest

from ci.linux_cell import DEMO_CELLS, PATIENCE, CellShell, demo_config, system_config
from ci.system.cli_rig import Shell, wait_until

CPUS = "/sys/devices/system/cpu"
# On Bochs's Intel CPU, Linux 6.12 warns of its own thunks against indirect target selection
# at the first modprobe, with or without a hypervisor.
CMDLINE = 'note="a;b" cryptomgr.notests indirect_target_selection=off'
MACHINES = [{"kernel": "6.12"}]
MACHINES += [pytest.param({"kernel": k}, marks=pytest.mark.thorough) for k in ("6.1", "6.12-rt")]
PC = {"board": "q35-xapic"}
MORE_PCS = [{"kernel": "6.1"}, {"kernel": "6.12-rt"}, {"board": "q35"}]
MORE_PCS += [{"board": "bochs", "cpus": 4}]
MACHINES += [pytest.param(PC, marks=pytest.mark.x86)]
MACHINES += [
    pytest.param({**PC, **pc}, marks=[pytest.mark.x86, pytest.mark.long]) for pc in MORE_PCS
]
MACHINES += [
    pytest.param({"board": "virt"}, marks=[pytest.mark.riscv, pytest.mark.once]),
    pytest.param({"board": "virt-aia"}, marks=pytest.mark.riscv),
]

ADDED = {
    "arm64": "",
    "riscv": "",
    "x86": r"tsc_early_khz=0x\w{8} console=uart8250,io,0x3f8,115200 ",
}
RAM = {"arm64": "90000000-9fffffff", "riscv": "d0000000-dfffffff", "x86": "00200000-0fffffff"}
TIMER = {"arm64": "arch_timer", "riscv": "riscv-timer", "x86": "LOC:"}
TREES_MODEL = "Machine model: Cellblock cell linux-demo"
MODEL = {"arm64": TREES_MODEL, "riscv": TREES_MODEL, "x86": "(v02 CLLBLK)"}
COMPLAINTS = "WARNING|BUG|Firmware Bug|Call [tT]race|nobody cared|ACPI.* (?:Error|Warning)"


@pytest.fixture(scope="module", params=MACHINES, ids=lambda m: "-".join(map(str, m.values())))
def root(boot, request):
    with Shell(boot(**request.param)).restoring() as shell:
        shell.do(f"enable {system_config(shell.machine)}")
        yield shell


@pytest.fixture(scope="module")
def arch(root):
    return root.machine.arch


@pytest.fixture(scope="module")
def cell(root, arch):
    files = f"{demo_config(root.machine)} /boot/vmlinuz -i /boot/initrd-cell"
    result = root.machine.run(f"jailhouse cell linux {files} -c '{CMDLINE}'", PATIENCE)
    assert (result.status, result.stdout, result.stderr) == (0, "", "")
    shell = CellShell.attach(root.machine, DEMO_CELLS[arch])
    shell.wait_for_boot()
    return shell


def timer_ticks(cell, arch):
    line = cell.run(f"grep {TIMER[arch]} /proc/interrupts").check().stdout
    return [int(count) for count in line.split()[1:3]]


def test_it_reaches_a_shell_on_two_cpus(root, cell, arch):
    assert cell.run("uname -rv").stdout == root.sh("uname -rv").stdout
    assert re.fullmatch(f"{ADDED[arch]}{CMDLINE}\n", cell.run("cat /proc/cmdline").stdout)
    assert cell.run(f"cat {CPUS}/online").stdout == "0-1\n"
    assert cell.run(f"grep -c {RAM[arch]} /proc/iomem").stdout == "1\n"
    assert cell.run("cat /sys/class/uio/uio0/name").stdout == "uio_ivshmem\n"
    assert root.sh(f"cat {CPUS}/online").stdout == "0,3\n"


def test_ctrl_c_interrupts_a_command(cell):
    cell.type("sh -c 'echo as''leep; exec sleep 10000'")
    cell.output.wait_for("asleep", PATIENCE)
    cell.interrupt()
    assert cell.run("echo awake").stdout == "awake\n"


def test_each_cpu_is_unplugged_and_comes_back(cell, arch):
    for cpu in (1, 1) if arch == "x86" else (1, 0, 1):  # a PC keeps its boot CPU
        cell.run(f"echo 0 >{CPUS}/cpu{cpu}/online").check()
        assert cell.run(f"cat {CPUS}/online").stdout == f"{1 - cpu}\n"
        cell.run(f"echo 1 >{CPUS}/cpu{cpu}/online").check()
        before = timer_ticks(cell, arch)
        cell.run(f"taskset {1 << cpu} sleep 0.1").check()
        assert timer_ticks(cell, arch)[cpu] > before[cpu]


def test_the_kernel_has_no_complaint(cell, arch):
    log = cell.run("dmesg").check().stdout
    assert MODEL[arch] in log
    assert re.findall(f".*(?:{COMPLAINTS}).*", log) == []


def test_power_off_ends_only_the_cell(root, cell):
    cell.type("poweroff")
    cell.output.wait_for("reboot: Power down", PATIENCE)
    wait_until(lambda: root.sysfs("cells/1/state") == "shut down", PATIENCE)
    assert root.json("cell show 1")["num_faults"] == 0
    root.machine.run("jailhouse cell destroy 1", PATIENCE).check()
    assert root.sh(f"cat {CPUS}/online").stdout == "0-3\n"
